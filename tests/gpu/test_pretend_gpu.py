"""The stand-in must refuse what CUDA refuses. Each fault here is planted, and runs without complaint on a CPU."""

import copy

import numpy as np
import pytest
import torch
from pretend_gpu import PretendGpu

from fairsearch.training.graphs import capture_cuda

MIXED = "same device"


@pytest.fixture
def pretend():
    with PretendGpu(memory=1_000_000) as gpu:
        yield gpu


class SlopeFromTheHost(torch.autograd.Function):
    @staticmethod
    def forward(context, values):
        return values.sum()

    @staticmethod
    def backward(context, slope):
        return slope.expand(3) * torch.from_numpy(np.ones(3, "f"))


FAULTS = {
    "a constant left on the host": (lambda x: x * torch.ones(3), MIXED),
    "a module left on the host": (lambda x: torch.nn.Linear(3, 1)(x), MIXED),
    "a sum kept on the host": (lambda x: torch.zeros(()).add_(x.sum()), MIXED),
    "a number from the host in a stack": (lambda x: torch.stack([x.sum(), torch.tensor(0.0)]), MIXED),
    "a table on the host": (lambda x: torch.arange(9)[x.long()], MIXED),
    "indices on the host for gather": (lambda x: x.gather(0, torch.arange(2)), MIXED),
    "a backward pass": (lambda x: SlopeFromTheHost.apply(x.requires_grad_()).backward(), MIXED),
    "a view to NumPy": (lambda x: x[1:].numpy(), "numpy"),
    "a gradient to NumPy": (
        lambda x: np.mean(np.asarray(torch.autograd.grad(x.requires_grad_().sum(), x)[0])),
        "numpy",
    ),
    "a copy to NumPy": (lambda x: copy.deepcopy(x).numpy(), "numpy"),
    "a product of integers": (lambda x: x.long()[None] @ x.long()[:, None], "not implemented"),
    "the host's generator": (lambda x: x.normal_(generator=torch.Generator()), "generator"),
    "too much memory": (lambda x: x.repeat(100_000), "out of memory"),
}
FAULTS_IN_A_GRAPH = {
    "item": lambda x: x.sum().item(),
    "a branch on a value": lambda x: bool(x[0] > 0),
    "tolist": lambda x: x.tolist(),
    "a mask": lambda x: x[x > 0],
    "nonzero": lambda x: x.nonzero(),
    "a download": lambda x: x.cpu(),
    "an upload": lambda x: x.new_tensor([1.0, 2.0]),
    "a copy from the host": lambda x: x.copy_(torch.ones(3)),
    "a list as an index": lambda x: x[[0, 2]],
    "a solver that checks its result": lambda x: torch.linalg.inv(x.diag()),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(name, pretend):
    fault, message = FAULTS[name]
    fault(torch.ones(3))
    with pytest.raises((RuntimeError, TypeError), match=message):
        fault(torch.ones(3, device="cuda"))


@pytest.mark.parametrize("name", FAULTS_IN_A_GRAPH)
def test_what_needs_the_host_runs_eagerly_and_spoils_a_capture(name, pretend):
    values = torch.ones(3, device="cuda")
    FAULTS_IN_A_GRAPH[name](values)
    with pytest.raises(RuntimeError, match="captur"):
        capture_cuda(lambda: FAULTS_IN_A_GRAPH[name](values))


def test_what_cuda_allows_is_allowed_and_gives_the_cpus_values(pretend):
    def compute(device):
        torch.manual_seed(0)
        layer, values = torch.nn.Linear(3, 2).to(device), torch.arange(6.0).view(2, 3).to(device)
        loss = (layer(values[np.array([1, 0])])[torch.tensor([0])] * torch.tensor(2.0)).square().sum()
        loss.backward()
        assert (loss.device.type, layer.weight.grad.device.type, loss.cpu().device.type) == (device, device, "cpu")
        return layer.weight.grad.cpu().numpy()

    np.testing.assert_array_equal(compute("cuda"), compute("cpu"))


def test_a_graph_runs_nothing_while_captured_and_then_reads_memory_but_no_python(pretend):
    total, step, factor = torch.zeros(2, device="cuda"), torch.ones(2, device="cuda"), [1.0]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        total += step * factor[0] + torch.tensor(factor[0])
    assert total.tolist() == [0, 0]
    factor[0] = 100
    step.fill_(5)
    graph.replay()
    graph.replay()
    assert total.tolist() == [12, 12]
    step = torch.ones(2, device="cuda")
    with pytest.raises(RuntimeError, match="freed"):
        graph.replay()


def test_memory_is_counted_once_for_views_and_a_graph_keeps_its_own(pretend):
    values = torch.zeros(1000, device="cuda")
    view = values[10:].view(2, -1)
    (values + 1).neg_()
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (4000, 8000)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(5):
            values += values * 2
    assert torch.cuda.memory_allocated() == 8000
    del graph, values
    assert torch.cuda.memory_allocated() == 4000
    del view
    assert torch.cuda.memory_allocated() == 0
