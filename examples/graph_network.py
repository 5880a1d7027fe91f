"""A graph network in PyTorch, from training to checked Verilog. Each sample brings its own edges.

Each node belongs to one of two groups. Its features only hint at that, but most of its edges come from its own group.
It needs the extras `torch` and `rtl`.
"""

import numpy as np
import torch
from torch import nn

import hlsgen

NODES, EDGES, FEATURES, HIDDEN = 12, 48, 2, 4
torch.manual_seed(0)


def graph():
    groups = torch.randint(2, (NODES,))
    nodes = torch.randn(NODES, FEATURES) + groups[:, None] - 0.5
    senders = torch.randint(NODES, (EDGES,))
    receivers = torch.multinomial(0.1 + (groups[senders, None] == groups), 1)[:, 0]
    return nodes, torch.stack([senders, receivers]), groups


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.encode, self.message = nn.Linear(FEATURES, HIDDEN), nn.Linear(HIDDEN, HIDDEN)
        self.update, self.classify = nn.Linear(2 * HIDDEN, HIDDEN), nn.Linear(HIDDEN, 2)

    def forward(self, nodes, edges):
        own = self.encode(nodes).relu()
        received = torch.zeros_like(own).index_add(0, edges[1], self.message(own)[edges[0]])
        return self.classify(self.update(torch.cat([own, received], 1)).relu())


network = Network()
optimizer = torch.optim.Adam(network.parameters(), 0.02)
for _ in range(200):
    nodes, edges, groups = zip(*(graph() for _ in range(16)), strict=True)
    # A batch is one graph of many parts.
    edges = torch.cat([own + NODES * at for at, own in enumerate(edges)], 1)
    optimizer.zero_grad()
    nn.functional.cross_entropy(network(torch.cat(nodes), edges), torch.cat(groups)).backward()
    optimizer.step()

nodes, edges, groups = (torch.stack(each).numpy() for each in zip(*(graph() for _ in range(200)), strict=True))
project = hlsgen.convert(
    network,
    "graph_network_prj",
    example=(nodes[0], edges[0]),
    calibration={"nodes": nodes[100:], "edges": edges[100:]},
    ports={"edges": {"precision": "uint4", "axis": 0}},  # a beat is one edge
    free_running=True,
    target_cycles=EDGES,
)
samples = {"nodes": nodes[:100], "edges": edges[:100]}
right = np.mean(project.predict(samples).argmax(-1) == groups[:100])
print(f"{right:.0%} of the nodes are right, and {np.mean((nodes.sum(-1) > 0) == groups):.0%} by their features alone")
result = project.verify(samples, samples=16, simulator="rtl")
print(result)
