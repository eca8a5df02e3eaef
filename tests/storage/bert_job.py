"""Trains BERT-base on batches of varying length: bert_job.py STEPS."""

import random
import sys

import torch
from transformers import BertConfig, BertForMaskedLM

random.seed(0)
with torch.device("cuda"):
    model = BertForMaskedLM(BertConfig())
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(int(sys.argv[1])):
    tokens = torch.randint(1000, (16, random.randint(32, 512))).cuda()
    model(input_ids=tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
