"""PyTorch in its fastest eager forms: fused optimisers, channels-last convolutions and the fused LSTM.

``torch.compile`` was no faster on these networks.
"""

import itertools
from contextlib import nullcontext
from functools import partial

import torch
import torch._dynamo  # the optimisers import it on first use, which would count as the first step
from torch import nn
from torch.nn import functional as F

from benchmarks import workloads
from benchmarks.peers.batches import train_for_ever


def mlp(w):
    sizes = (w.features, *w.hidden, w.classes)
    return nn.Sequential(*[part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.Tanh())][:-1])


def conv_net(w):
    layers, size = [], w.size
    for pair in itertools.pairwise((w.channels, *w.maps)):
        layers += [nn.Conv2d(*pair, w.kernel, padding=w.padding), nn.MaxPool2d(2), nn.ReLU()]
        size = (size + 2 * w.padding - w.kernel + 1) // 2
    head = nn.Flatten(), nn.Linear(size * size * w.maps[-1], w.dense), nn.ReLU(), nn.Linear(w.dense, w.classes)
    return nn.Sequential(*layers, *head)


def normalised(channels, maps, kernel, stride=1):
    return nn.Sequential(nn.Conv2d(channels, maps, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(maps))


class Block(nn.Module):
    def __init__(self, channels, maps, stride):
        super().__init__()
        self.branch = nn.Sequential(normalised(channels, maps, 3, stride), nn.ReLU(True), normalised(maps, maps, 3))
        self.shortcut = normalised(channels, maps, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return F.relu(self.branch(x) + self.shortcut(x), True)


def res_net(w):
    blocks = [Block(w.maps[0], w.maps[0], 1), *(Block(*pair, 2) for pair in itertools.pairwise(w.maps))]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(w.maps[-1], w.classes)
    return nn.Sequential(normalised(w.channels, w.maps[0], 3), nn.ReLU(True), *blocks, *head)


class TextCNN(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.table = nn.Embedding(w.vocabulary, w.features) if w.vocabulary else nn.Identity()
        self.convs = nn.ModuleList(nn.Conv2d(w.features, w.maps, (1, width)) for width in w.widths)
        self.out = nn.Linear(len(w.widths) * w.maps, w.classes)

    def forward(self, x):
        x = self.table(x).transpose(1, 2).unsqueeze(2)  # a channels-last view, which is faster than Conv1d
        return self.out(F.relu(torch.cat([conv(x).flatten(2).max(2).values for conv in self.convs], 1)))


class CharRNN(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.rnn = (nn.GRU if w.cell == "gru" else nn.LSTM)(w.classes, w.hidden, 2)
        self.out = nn.Linear(w.hidden, w.classes)

    def forward(self, x):
        return self.out(self.rnn(x)[0])


class BiLSTM(nn.Module):
    """Two fused LSTMs, one on rows reversed within their lengths. Packed sequences take nearly three times as long."""

    def __init__(self, w):
        super().__init__()
        self.table, self.out = nn.Embedding(w.vocabulary, w.features), nn.Linear(2 * w.hidden, w.classes)
        self.forwards, self.backwards = nn.LSTM(w.features, w.hidden), nn.LSTM(w.features, w.hidden)

    def forward(self, ids):
        mask, times, x = ids != 0, torch.arange(len(ids), device=ids.device)[:, None], self.table(ids)
        lengths = mask.sum(0)
        flipped = x[torch.where(mask, lengths - 1 - times, times), torch.arange(len(lengths), device=ids.device)]
        h = torch.cat([self.forwards(x)[0], self.backwards(flipped)[0]], 2)
        return self.out((h * mask[..., None]).sum(0) / lengths[:, None])


class Seq2Seq(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.source, self.target = nn.Embedding(w.classes, w.features), nn.Embedding(w.classes, w.features)
        self.encoder, self.decoder = nn.LSTM(w.features, w.hidden), nn.LSTM(w.features + w.hidden, w.hidden)
        self.out = nn.Linear(w.hidden, w.classes)

    def forward(self, source, target):
        last = self.encoder(self.source(source))[0][-1]
        return self.out(self.decoder(torch.cat([self.target(target), last.expand(len(target), -1, -1)], 2))[0])


class Transformer(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.table, self.out = nn.Embedding(w.vocabulary, w.features), nn.Linear(w.features, w.classes)
        self.positions, self.norm = nn.Parameter(torch.zeros(w.length, w.features)), nn.LayerNorm(w.features)
        sizes = w.features, w.heads, w.hidden
        blocks = (nn.TransformerEncoderLayer(*sizes, 0.0, "gelu", batch_first=True) for _ in range(w.blocks))
        self.blocks = nn.Sequential(*blocks)

    def forward(self, ids):
        return self.out(self.blocks(self.norm(self.table(ids) + self.positions)).mean(1))


NETWORKS = {
    workloads.MLP: mlp,
    workloads.ConvNet: conv_net,
    workloads.ResNet: res_net,
    workloads.TextCNN: TextCNN,
    workloads.CharRNN: CharRNN,
    workloads.BiLSTM: BiLSTM,
    workloads.Seq2Seq: Seq2Seq,
    workloads.Transformer: Transformer,
}


def tensor(w, array):
    """An array in PyTorch's favourite layout: a channels-last view of images, and time first for an LSTM."""
    x = torch.from_numpy(array)
    x = x if x.is_floating_point() else x.long()
    if x.ndim == 4:
        return x.permute(0, 3, 1, 2)
    recurrent = isinstance(w, workloads.CharRNN | workloads.BiLSTM | workloads.Seq2Seq)
    return x.transpose(0, 1).contiguous() if recurrent and x.ndim > 1 else x


def prepare(w, setting):
    """The step as a function of a batch, and the batches, which are on the device already."""
    device, rate = torch.device("cuda" if setting.on_gpu else "cpu"), workloads.LEARNING_RATE
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = setting.precision != "float32"
    net = NETWORKS[type(w)](w).to(device, memory_format=torch.channels_last)
    if isinstance(w, workloads.MLP):
        optimizer = torch.optim.SGD(net.parameters(), rate, momentum=0.9, nesterov=True, fused=True)
    else:
        optimizer = torch.optim.Adam(net.parameters(), rate, fused=True, capturable=setting.on_gpu)
    narrow = partial(torch.autocast, device.type, torch.bfloat16, cache_enabled=False)
    arithmetic = narrow if setting.precision == "bfloat16" else nullcontext

    def step(labels, *inputs):
        optimizer.zero_grad()
        with arithmetic():
            loss = F.cross_entropy(net(*inputs).flatten(0, -2), labels)
        loss.backward()
        optimizer.step()

    batches = [(tensor(w, y).flatten(), *(tensor(w, x) for x in xs)) for xs, y in w.split()]
    return step, [[x.to(device) for x in batch] for batch in batches]


def train(w, pause, setting):
    train_for_ever(*prepare(w, setting), pause, torch.cuda.synchronize if setting.on_gpu else lambda: None)


def train_as_a_graph(w, pause, setting):
    """One CUDA graph of the whole step, into whose inputs each batch is copied."""
    step, batches = prepare(w, setting)
    slots, graph = [x.clone() for x in batches[0]], torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):  # a capture needs a few steps before it, on another stream
        for _ in range(3):
            step(*slots)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        step(*slots)

    def replay(*batch):
        for slot, x in zip(slots, batch, strict=True):
            slot.copy_(x)
        graph.replay()

    train_for_ever(replay, batches, pause, torch.cuda.synchronize)
