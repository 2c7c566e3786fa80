"""Score saved folders in a process of their own: `score_elsewhere.py SETTING JOBS.json`."""

import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

setting, jobs = sys.argv[1], Path(sys.argv[2])
if setting == "without hf_cat":
    sys.modules["hf_cat"] = None
for name in {"hf_cat first": ["hf_cat"], "hf_cat last": ["transformers", "peft", "hf_cat"]}.get(
    setting, []
):
    import_module(name)
torch, transformers = import_module("torch"), import_module("transformers")
trust = {"trust_remote_code": True} if setting == "without hf_cat" else {}


def score(folder, texts, pipeline_inputs):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **trust)
    batch = tokenizer(*texts, padding=True, return_tensors="pt")
    base = transformers.AutoModel.from_pretrained(folder, **trust)
    with tempfile.TemporaryDirectory() as again:
        base.save_pretrained(again)
        resaved = transformers.AutoModelForSequenceClassification.from_pretrained(again, **trust)
    classify = transformers.pipeline("text-classification", folder, **trust)
    with torch.no_grad():
        return {
            "module": type(base).__module__,
            "logits": [model(**batch).logits.tolist() for model in (base, resaved)],
            "pipeline": classify(pipeline_inputs, batch_size=4, top_k=None),
        }


results = {name: score(*job) for name, job in json.loads(jobs.read_text()).items()}
jobs.with_name("results.json").write_text(json.dumps(results))
