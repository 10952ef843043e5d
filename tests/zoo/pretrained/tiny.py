"""Tiny models in the format of `transformers`, with seeded weights.

With torch and transformers installed, running this file records what they compute for them in expected.json.
"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

RECORD = Path(__file__).with_name("expected.json")
WORDS = ["[UNK]", "None", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "good", "bad", "film", "##s", "a", "Good"]
TEXTS = ["Good films", "a bad, bad fílm"]
IMAGE = np.random.RandomState(0).uniform(size=(1, 12, 12, 3)).astype("float32")
MEAN, DEVIATION = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25]
_TEXT = {"vocab_size": len(WORDS), "max_position_embeddings": 16, "pad_token_id": 4}
CONFIGS = {
    "bert": _TEXT | {"hidden_size": 4, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 6},
    "distilbert": _TEXT | {"dim": 4, "n_layers": 1, "n_heads": 2, "hidden_dim": 6, "activation": "relu"},
    "resnet": {"embedding_size": 4, "depths": [1, 2], "hidden_sizes": [8, 8], "id2label": {0: "b", 1: "a", 2: "b"}},
}


def weights(shapes):
    def draw(name, shape):
        values = np.random.RandomState(zlib.crc32(name.encode())).normal(0, 0.4, shape).astype("float32")
        return 1 + values**2 if len(shape) == 1 and name.endswith(("weight", "var")) else values

    return {name: draw(name, shape) for name, shape in shapes.items()}


def write(folder, kind, arrays=None, **changes):
    """BERT's tokeniser keeps case, and DistilBERT's does not."""
    arrays = arrays or weights(json.loads(RECORD.read_text())[kind]["shapes"])
    save_file(arrays, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps({"model_type": kind} | CONFIGS[kind] | changes))
    if kind == "resnet":
        settings = {"size": 12, "crop_pct": 0.75, "resample": 3, "image_mean": MEAN, "image_std": DEVIATION}
        (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    else:
        (folder / "vocab.txt").write_text("\n".join(WORDS) + "\n")
        (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": kind != "bert"}))
    return folder


def photograph(path):
    from PIL import Image

    Image.fromarray(np.random.RandomState(1).randint(0, 256, (21, 30, 3), "uint8")).save(path)
    return path


def record(kind, folder):
    import torch
    import transformers as peer
    from PIL import Image

    loader = peer.AutoModelForImageClassification if kind == "resnet" else peer.AutoModelForSequenceClassification
    blank = loader.from_config(peer.AutoConfig.for_model(kind, **CONFIGS[kind]))
    shapes = {name: list(x.shape) for name, x in blank.state_dict().items() if x.is_floating_point()}
    model = loader.from_pretrained(write(folder, kind, weights(shapes))).eval()
    if kind == "resnet":
        pixels = torch.tensor((IMAGE - MEAN) / DEVIATION, dtype=torch.float32).permute(0, 3, 1, 2)
        processor = peer.ConvNextImageProcessorPil.from_pretrained(folder)
        photo = processor(Image.open(photograph(folder / "photo.png")), return_tensors="pt")["pixel_values"]
        found = {"features": model.resnet(pixels).pooler_output.flatten(1), "output": model(pixels).logits.softmax(1)}
        found["photo"] = model.resnet(photo).pooler_output.flatten(1)
    else:
        batch = peer.AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
        states = model.base_model(**batch).last_hidden_state * batch["attention_mask"][..., None]
        found = {"ids": batch["input_ids"], "states": states}
    rounded = {name: x.detach().double().round(decimals=6).tolist() for name, x in found.items()}
    return {"transformers": peer.__version__, "shapes": shapes} | rounded


if __name__ == "__main__":
    RECORD.write_text(json.dumps({kind: record(kind, Path(tempfile.mkdtemp())) for kind in CONFIGS}) + "\n")
