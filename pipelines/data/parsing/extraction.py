"""Events from a UD tree. docs/next-sentence.md gives each decision with an example."""

from modeling.text.events import Event
from pipelines.data.documents import Tree

VERBAL = {"VERB", "AUX"}
# A verb in one of these relations heads no clause: "has left", "a broken cup", "including Tom".
NOT_CLAUSES = {"aux", "cop", "amod", "case", "mark", "fixed", "flat", "compound", "reparandum"}
RELATIVE_PRONOUNS = {"who", "whom", "which", "that"}


def extract_events(tree: Tree) -> list[Event]:
    """Return one event for each verb or copula, in the order of those words."""
    clauses = _Clauses(tree)
    events = []
    for index, word in enumerate(tree):
        relation = clauses.relations[index]
        if not any(map(str.isalpha, word.form)):  # Parsers tag the hyphen of "re-used" as a verb.
            continue
        if relation == "cop" and word.head >= 0:
            events.append(clauses.copula_event(index, word.head))
        elif word.part_of_speech in VERBAL and relation not in NOT_CLAUSES:
            events.append(clauses.verb_event(index))
    return events


class _Clauses:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.relations = [word.relation.partition(":")[0] for word in tree]
        self.children: list[list[int]] = [[] for _ in range(len(tree) + 1)]  # [-1]: the root.
        for index, word in enumerate(tree):
            self.children[word.head].append(index)

    def verb_event(self, verb: int) -> Event:
        objects = self.deps(verb, "obj")
        indirect = self.deps(verb, "iobj")
        # UD calls "president" in "became president" a complement; it is the nearest to an object.
        complements = [c for c in self.deps(verb, "xcomp") if not self.is_clause(c)]
        pairs = self.obliques(verb) + [(noun, "to") for noun in indirect if objects]
        return self.event(verb, self.subject(verb), objects or indirect or complements, pairs)

    def copula_event(self, copula: int, predicate: int) -> Event:
        outer = [c for c in self.children[predicate] if self.tree[c].relation == "nsubj:outer"]
        if outer or self.tree[predicate].part_of_speech == "VERB":  # The plan is to leave.
            return self.event(copula, outer[0] if outer else None, [], [])
        location = self.with_preposition(predicate)  # He is in Paris.
        objects = [] if location or self.tree[predicate].part_of_speech == "ADV" else [predicate]
        pairs = location + self.obliques(predicate)
        return self.event(copula, self.subject(predicate), objects, pairs)

    def event(
        self,
        verb: int,
        subject: int | None,
        objects: list[int],
        pairs: list[tuple[int, str]],
    ) -> Event:
        return Event(
            self.form(verb),
            None if subject is None else self.noun(subject),
            self.noun(objects[0]) if objects else None,
            tuple((self.noun(noun), preposition) for noun, preposition in sorted(pairs)),
        )

    def subject(self, clause: int) -> int | None:
        """Return the clause's own subject, or the one that it shares with a clause above it."""
        for _ in self.tree:  # Bounded, since a user's tree may hold a cycle.
            head, relation = self.tree[clause].head, self.relations[clause]
            for noun in self.deps(clause, "nsubj") + self.deps(clause, "expl"):
                if self.tree[noun].relation != "nsubj:outer":
                    return noun
            if head < 0 or self.deps(clause, "csubj"):
                return None
            if relation == "acl":  # "a film made in Rome", but not "a plan to leave"
                return None if self.deps(clause, "mark") else head
            if relation == "xcomp" and (objects := self.deps(head, "obj", "iobj")):
                return objects[0]
            if relation not in ("conj", "xcomp", "advcl"):
                return None
            clause = head
        return None

    def obliques(self, clause: int) -> list[tuple[int, str]]:
        return [pair for noun in self.deps(clause, "obl") for pair in self.with_preposition(noun)]

    def with_preposition(self, noun: int) -> list[tuple[int, str]]:
        """Pair a noun with its preposition, if any. The possessive 's is `case` as well."""
        markers = [c for c in self.deps(noun, "case") if self.tree[c].part_of_speech != "PART"]
        return [(noun, self.form(marker)) for marker in markers[:1]]

    def noun(self, word: int) -> str:
        """Return the word's form or, for a relative pronoun, that of its antecedent."""
        clause = self.tree[word].head
        if self.tree[word].form.lower() in RELATIVE_PRONOUNS and word < clause:
            for above in (clause, self.tree[clause].head):
                if self.tree[above].relation == "acl:relcl":
                    return self.head_word(self.tree[above].head)
                if self.relations[above] not in ("conj", "xcomp"):
                    break
        return self.head_word(word)

    def head_word(self, word: int) -> str:
        """Head "Mary Shelley" by "Shelley" and "May 8" by "May", as spaCy does and UD does not."""
        parts = self.deps(word, "flat")
        if self.tree[word].part_of_speech == "NUM":
            parts = self.deps(word, "flat", "compound", "nmod")
            parts = [part for part in parts if abs(part - word) == 1]
        names = [part for part in parts if self.tree[part].part_of_speech == "PROPN"]
        return self.form(names[-1] if names else word)

    def form(self, word: int) -> str:
        return "_".join(self.tree[word].form.split()) or "_"

    def is_clause(self, word: int) -> bool:
        return self.tree[word].part_of_speech in VERBAL or bool(self.deps(word, "cop"))

    def deps(self, head: int, *relations: str) -> list[int]:
        return [child for child in self.children[head] if self.relations[child] in relations]
