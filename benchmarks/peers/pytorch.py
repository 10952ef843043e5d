"""PyTorch in its fastest eager forms: fused optimisers, channels-last convolutions and the fused LSTM.

``torch.compile`` was no faster on these networks.
"""

import itertools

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


class CharLSTM(nn.Module):
    def __init__(self, w):
        super().__init__()
        self.lstm, self.out = nn.LSTM(w.classes, w.hidden, 2), nn.Linear(w.hidden, w.classes)

    def forward(self, x):
        return self.out(self.lstm(x)[0])


class BiLSTM(nn.Module):
    """Two fused LSTMs, one on rows reversed within their lengths. Packed sequences take nearly three times as long."""

    def __init__(self, w):
        super().__init__()
        self.table, self.out = nn.Embedding(w.vocabulary, w.features), nn.Linear(2 * w.hidden, w.classes)
        self.forwards, self.backwards = nn.LSTM(w.features, w.hidden), nn.LSTM(w.features, w.hidden)

    def forward(self, ids):
        mask, times, x = ids != 0, torch.arange(len(ids))[:, None], self.table(ids)
        lengths = mask.sum(0)
        flipped = x[torch.where(mask, lengths - 1 - times, times), torch.arange(len(lengths))]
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


NETWORKS = {
    workloads.MLP: mlp,
    workloads.ConvNet: conv_net,
    workloads.ResNet: res_net,
    workloads.TextCNN: TextCNN,
    workloads.CharLSTM: CharLSTM,
    workloads.BiLSTM: BiLSTM,
    workloads.Seq2Seq: Seq2Seq,
}


def tensor(w, array):
    """An array in PyTorch's favourite layout: a channels-last view of images, and time first for an LSTM."""
    x = torch.from_numpy(array)
    x = x if x.is_floating_point() else x.long()
    if x.ndim == 4:
        return x.permute(0, 3, 1, 2)
    recurrent = isinstance(w, workloads.CharLSTM | workloads.BiLSTM | workloads.Seq2Seq)
    return x.transpose(0, 1).contiguous() if recurrent and x.ndim > 1 else x


def train(w, pause):
    net, rate = NETWORKS[type(w)](w).to(memory_format=torch.channels_last), workloads.LEARNING_RATE
    if isinstance(w, workloads.MLP):
        optimizer = torch.optim.SGD(net.parameters(), rate, momentum=0.9, nesterov=True, fused=True)
    else:
        optimizer = torch.optim.Adam(net.parameters(), rate, fused=True)

    def step(inputs, labels):
        optimizer.zero_grad()
        F.cross_entropy(net(*inputs).flatten(0, -2), labels).backward()
        optimizer.step()

    train_for_ever(step, [([tensor(w, x) for x in xs], tensor(w, y).flatten()) for xs, y in w.split()], pause)
