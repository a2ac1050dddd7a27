"""Running epochs: eagerly, or replayed as a CUDA graph, which spares a launch for every small kernel."""

from collections.abc import Callable

import torch

from fairsearch.training.method import Method

Replay = Callable[[], None]

_DRAWN_ROWS = "rows", "critic_rows"


def capture_cuda(run: Replay) -> Replay:
    """Record `run` without running it."""
    # Libraries set themselves up at the first call on a stream, which must not be recorded.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        run()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    # After a capture that fails, `torch.cuda.graph` stays on its stream. The outer block returns from it.
    with torch.cuda.stream(stream), torch.cuda.graph(graph, stream=stream):
        run()
    return graph.replay


class Epochs:
    """Runs a method's epochs from buffers that stay in place, as a graph needs."""

    def __init__(self, method: Method) -> None:
        self.method = method
        self.draws = {name: method.data.new(values) for name, values in method.sample(0).items()}
        # Not `self.eager`: that cycle would keep a finished pack's memory until the garbage collector ran.
        self.replay: Replay | None = None

    def eager(self) -> None:
        self.method.run_epoch(self.draws)

    def run(self, epoch: int) -> None:
        self._load(epoch)
        (self.replay or self.eager)()

    def use_graph(self, capture: Callable[[Replay], Replay] = capture_cuda) -> str | None:
        """Replay from now on, if a replayed epoch equals an eager one; else return why not."""
        state = self.method.state()
        start = {name: tensor.clone() for name, tensor in state.items()}

        def restore() -> None:
            for name, tensor in state.items():
                tensor.copy_(start[name])

        def after_one_epoch(run: Replay) -> list[torch.Tensor]:
            restore()
            # Other draws than at the capture, so that a graph that has baked them in is found out.
            self._load(1)
            run()
            return [tensor.clone() for tensor in state.values()]

        try:
            self._load(0)
            replay = capture(self.eager)
            for replayed, eager in zip(after_one_epoch(replay), after_one_epoch(self.eager), strict=True):
                if not torch.allclose(replayed, eager, rtol=1e-4, atol=1e-7, equal_nan=True):
                    return "a replayed epoch differs from an eager one"
        except RuntimeError as error:
            return str(error).strip().partition("\n")[0]
        finally:
            restore()
        self.replay = replay
        return None

    def _load(self, epoch: int) -> None:
        for name, values in self.method.sample(epoch).items():
            self.draws[name].copy_(torch.from_numpy(values), non_blocking=True)
            for feed in self.method.feeds if name in _DRAWN_ROWS else ():
                feed.stage(self.draws[name], values)
