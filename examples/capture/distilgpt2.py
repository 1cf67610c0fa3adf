"""One training step of distilgpt2. It needs `pip install transformers`."""

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"
TEXTS = [
    "A kernel that is right on small cases may still break in training, where tables are large.",
    "The rows of the table are words, and the last row ends a text.",
]

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
tokenizer.pad_token = tokenizer.eos_token
batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)

model = AutoModelForCausalLM.from_pretrained(MODEL).train()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
loss = model(**batch, labels=labels).loss
loss.backward()
optimizer.step()
print("loss", loss.item(), "table", model.get_input_embeddings().weight.double().sum().item())
