"""Growth within an epoch, in PaddlePaddle: an LSTM seq2seq model with attention.

Each batch's word scores are kept for the accuracy at the epoch's end. So memory climbs through the
epoch, falls at its end, and runs out in loss.backward() once the data set is large:

    gpumem-record python samples/paddle_seq2seq.py --sentences 8000 --limit-mib 128
"""

from __future__ import annotations

import argparse
import ctypes
import resource
from pathlib import Path

import numpy
import paddle
from paddle import nn

SOURCE_WORDS, WORDS, WIDTH, LENGTH, BATCH = 32768, 4096, 64, 8, 16
M_MMAP_THRESHOLD = -3


class Seq2Seq(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.source_embedding = nn.Embedding(SOURCE_WORDS, WIDTH)
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.encoder = nn.LSTM(WIDTH, WIDTH)
        self.decoder = nn.LSTMCell(2 * WIDTH, WIDTH)
        self.attention = nn.Linear(WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, WORDS)

    def forward(self, source: paddle.Tensor, target: paddle.Tensor) -> paddle.Tensor:
        memory, (hidden, cell) = self.encoder(self.source_embedding(source))
        hidden, cell, outputs = hidden[0], cell[0], []
        for word in paddle.unbind(self.embedding(target), axis=1):
            query = self.attention(hidden).unsqueeze(1)
            weights = nn.functional.softmax(paddle.matmul(query, memory, transpose_y=True))
            context = paddle.matmul(weights, memory).squeeze(1)
            _, (hidden, cell) = self.decoder(paddle.concat([word, context], 1), (hidden, cell))
            outputs.append(hidden)
        return self.output(paddle.stack(outputs, axis=1))


class Sentences(paddle.io.Dataset):  # type: ignore[misc]
    """The task is to reverse a sentence, into a smaller vocabulary."""

    def __init__(self, count: int) -> None:
        self.words = numpy.random.default_rng(0).integers(SOURCE_WORDS, size=(count, LENGTH + 1))

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, index: int) -> tuple[numpy.ndarray, numpy.ndarray]:
        return self.words[index], self.words[index, ::-1] % WORDS


def limit_memory(mib: int) -> None:
    """Lets the process grow by so much, so that the CPU runs out as a small card would."""
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 1 << 16)  # A freed tensor then stops counting.
    pages = int(Path("/proc/self/statm").read_text().split()[5])
    _, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (pages * resource.getpagesize() + (mib << 20), hard))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=320, help="the size of the data set")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--limit-mib", type=int, help="on a CPU, the room after the first step")
    parser.add_argument("--fixed", action="store_true", help="keep the best words, not all scores")
    args = parser.parse_args()

    paddle.seed(0)
    model = Seq2Seq()
    optimizer = paddle.optimizer.Adam(parameters=model.parameters())
    loader = paddle.io.DataLoader(Sentences(args.sentences), batch_size=BATCH, drop_last=True)

    for epoch in range(args.epochs):
        predictions, labels = [], []
        for step, (source, target) in enumerate(loader):
            scores = model(source, target[:, :-1])
            loss = nn.functional.cross_entropy(scores, target[:, 1:])
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            predictions.append(scores.argmax(-1).tolist() if args.fixed else scores)  # The fault.
            labels.append(target[:, 1:].tolist())
            if args.limit_mib and epoch == step == 0:
                limit_memory(args.limit_mib)
        if not args.fixed:
            predictions = [scores.argmax(-1).tolist() for scores in predictions]
        print(f"epoch {epoch}: accuracy {numpy.equal(predictions, labels).mean():.4f}")


if __name__ == "__main__":
    main()
