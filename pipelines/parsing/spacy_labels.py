"""spaCy's English trees in UD form, as far as events depend on it.

spaCy makes prepositions and copulas the heads of their phrases; UD hangs them from the noun.
"""

from pipelines.documents import Tree, Word

VERSION = 1  # Part of the parser's identity: raise it when the trees change.

RENAMED = {
    "ROOT": "root", "acomp": "xcomp", "agent": "obl", "attr": "xcomp", "auxpass": "aux:pass",
    "csubjpass": "csubj:pass", "dative": "iobj", "dobj": "obj", "intj": "discourse", "meta": "dep",
    "neg": "advmod", "npadvmod": "obl:unmarked", "nsubjpass": "nsubj:pass", "oprd": "xcomp",
    "pcomp": "fixed", "pobj": "obl", "poss": "nmod:poss", "preconj": "cc:preconj",
    "predet": "det:predet", "prep": "obl", "prt": "compound:prt", "quantmod": "advmod",
    "relcl": "acl:relcl",
}  # fmt: skip
BE = {"be", "am", "is", "are", "was", "were", "been", "being", "'s", "'re", "'m", "s", "ai"}
NOMINAL = {"NOUN", "PROPN", "PRON", "NUM", "DET", "SYM"}
VERBAL = {"VERB", "AUX"}


def to_ud(tree: Tree) -> Tree:
    arcs = _Arcs(tree)
    # From the leaves up, so that "out of the house" finds "house" already in the place of "of".
    order = [place for place, word in enumerate(tree) if word.head < 0]
    for place in order:
        order += arcs.children[place]
    for place in reversed(order):
        arcs.lower_preposition(place)
    for place in order:
        arcs.raise_subject(place)
        arcs.lower_copula(place)
    return tuple(
        Word(word.form, word.part_of_speech, head, RENAMED.get(label, label))
        for word, head, label in zip(tree, arcs.heads, arcs.labels, strict=True)
    )


class _Arcs:
    def __init__(self, tree: Tree) -> None:
        self.forms = [word.form.lower().replace("\u2019", "'") for word in tree]
        self.tags = [word.part_of_speech for word in tree]
        self.heads = [word.head for word in tree]
        self.labels = [word.relation for word in tree]
        self.children: list[list[int]] = [[] for _ in range(len(tree) + 1)]  # [-1]: the roots.
        for place, head in enumerate(self.heads):
            self.children[head].append(place)

    def find(self, head: int, *labels: str) -> list[int]:
        return sorted(child for child in self.children[head] if self.labels[child] in labels)

    def attach(self, word: int, head: int, label: str) -> None:
        self.children[self.heads[word]].remove(word)
        self.children[head].append(word)
        self.heads[word], self.labels[word] = head, label

    def swap(self, old: int, new: int, label: str, old_label: str) -> None:
        """Puts `new` in the place of its head `old`, which becomes a dependent like the rest."""
        self.attach(new, self.heads[old], label)
        for child in self.children[old].copy():
            if self.labels[child] != "fixed":
                self.attach(child, new, self.labels[child])
        self.attach(old, new, old_label)

    def lower_preposition(self, word: int) -> None:
        label, head = self.labels[word], self.heads[word]
        nouns = self.find(word, "pobj")
        if not nouns and label in ("prep", "agent"):
            nouns = [n for n in self.find(word, "obl", "nmod") if self.find(n, "case")]
        clauses = [c for c in self.find(word, "pcomp") if self.tags[c] != "ADP"]
        if not nouns and not clauses:
            return
        for part in self.find(word, "pcomp"):
            if self.tags[part] == "ADP":  # because of
                self.labels[part] = "fixed"
        on_noun = self.tags[head] in NOMINAL
        if label == "agent" and nouns:
            label = "obl:agent"
        elif label in ("prep", "agent", "dative", "pcomp"):
            label = ("nmod" if on_noun else "obl") if nouns else ("acl" if on_noun else "advcl")
        self.swap(word, (nouns or clauses)[0], label, "case" if nouns else "mark")

    def raise_subject(self, word: int) -> None:
        """In "wanted him to go" and "made him happy", UD takes "him" for the object."""
        head = self.heads[word]
        if self.labels[word] != "ccomp" or self.find(head, "dobj") or self.find(word, "mark"):
            return
        infinitive = any(self.forms[aux] == "to" for aux in self.find(word, "aux"))
        if infinitive or self.tags[word] not in VERBAL:
            self.labels[word] = "xcomp"
            for subject in self.find(word, "nsubj", "nsubjpass")[:1]:
                self.attach(subject, head, "dobj")

    def lower_copula(self, word: int) -> None:
        if self.forms[word] not in BE or self.tags[word] not in VERBAL:
            return
        if self.find(word, "expl"):  # "There is a cat" keeps its verb in UD too.
            for noun in self.find(word, "attr"):
                self.labels[noun] = "nsubj"
            return
        predicates = self.find(word, "attr", "acomp")
        if not predicates and not self.find(word, "ccomp", "xcomp"):
            predicates = [n for n in self.find(word, "obl") if n > word and self.find(n, "case")]
        if predicates:
            self.swap(word, predicates[0], self.labels[word], "cop")
