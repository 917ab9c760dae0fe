"""A real, tiny Stanza pipeline, trained on the tests' own treebank."""

import hashlib
import json
from pathlib import Path

TREEBANK = Path(__file__).parent / "fixtures" / "trees.conllu"

NETWORK = """--no_pretrain --no_char --optim adam --lr 0.02 --no_second_optim --num_layers 1
    --hidden_dim 32 --deep_biaff_hidden_dim 32 --word_emb_dim 32 --tag_emb_dim 8 --word_cutoff 0
    --dropout 0 --word_dropout 0 --augment_nopunct 0 --drop_initial_punct_prob 0"""
TAGGER = f"{NETWORK} --max_steps 40 --eval_interval 40 --composite_deep_biaff_hidden_dim 8"
PARSER = f"{NETWORK} --max_steps 80 --eval_interval 80 --no_checkpoint"


def tiny_stanza(folder: Path) -> Path:
    """Fills a Stanza resources folder with a pipeline that knows TREEBANK by heart, and no more."""
    import torch
    from stanza.models import lemmatizer, parser, tagger

    english: dict[str, object] = {"lang_name": "English"}
    trainers = {
        "pos": (tagger.main, TAGGER),
        "lemma": (lemmatizer.main, "--dict_only"),
        "depparse": (parser.main, PARSER),
    }
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # More only slow a network this small.
    try:
        for processor, (train, settings) in trainers.items():
            model = folder / "en" / processor / "tiny.pt"
            files = ["--train_file", TREEBANK, "--eval_file", TREEBANK, "--save_dir", model.parent]
            common = ["--save_name", model.name, "--shorthand", "en_tiny", "--cpu"]
            train([*map(str, files), *common, *settings.split()])
            english[processor] = {"tiny": {"md5": hashlib.md5(model.read_bytes()).hexdigest()}}
    finally:
        torch.set_num_threads(threads)
    english["packages"] = {"default": dict.fromkeys(trainers, "tiny")}
    (folder / "resources.json").write_text(json.dumps({"en": english}))
    return folder
