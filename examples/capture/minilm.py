"""One contrastive training step of all-MiniLM-L6-v2. It needs `pip install transformers`."""

import torch
import torch.nn.functional as F
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
QUESTIONS = ["What does an empty bag give?", "Does the padding row get a gradient?"]
ANSWERS = ["It gives zeros in every mode.", "No, although a plain lookup still reads that row."]

torch.manual_seed(0)
tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModel.from_pretrained(MODEL).train()


def encode(texts: list[str]) -> torch.Tensor:
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    tokens = model(**batch).last_hidden_state * batch.attention_mask.unsqueeze(-1)
    return F.normalize(tokens.sum(1))


optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
loss = F.cross_entropy(20 * encode(QUESTIONS) @ encode(ANSWERS).T, torch.arange(len(ANSWERS)))
loss.backward()
optimizer.step()
print("loss", loss.item(), "table", model.get_input_embeddings().weight.double().sum().item())
