"""Times a function as nnbench times a plan."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

TARGET_WIDTH = 0.02
TIME_LIMIT_SECONDS = 0.5
WARM_UP_SECONDS = 0.025
BATCH = 10
WANTED_SAMPLES = 20
MOST_SAMPLES = 1000


def summarise(samples: list[float]) -> dict[str, Any]:
    """The median, and its 95% confidence interval from the order statistics."""
    ordered, count = sorted(samples), len(samples)
    rank = 0
    while 40 * sum(math.comb(count, below) for below in range(rank + 2)) <= 2**count:
        rank += 1
    median, low, high = statistics.median(ordered), ordered[rank], ordered[-1 - rank]
    noisy = high - low > TARGET_WIDTH * median
    return {"median_us": median, "low_us": low, "high_us": high, "noisy": noisy, "samples_us": samples}


class Stopwatch:
    def __init__(self, device: torch.device, cold_cache: bool) -> None:
        self.on_gpu = device.type == "cuda"
        self.cold_cache = cold_cache
        cache_bytes = torch.cuda.get_device_properties(device).L2_cache_size if self.on_gpu else 0
        if self.on_gpu and torch.version.hip:
            # AMD's Infinity Cache lies behind the L2. This is the bound that nnbench takes for it.
            cache_bytes = min(torch.cuda.get_device_properties(device).total_memory // 128, 256 << 20)
        self.flush_buffer = torch.ones(max(4 * cache_bytes, 256 << 20) // 4, device=device)

    def measure(self, run: Callable[[], Any]) -> dict[str, Any]:
        # The first calls compile, tune and allocate.
        for _ in range(3):
            run()
        if self.on_gpu:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                run()
            run = graph.replay
        sample = self.sample_on_gpu if self.on_gpu else self.sample_on_cpu

        start = time.monotonic()
        while time.monotonic() - start < WARM_UP_SECONDS:
            sample(run)
        start = time.monotonic()
        samples: list[float] = []
        while True:
            samples += [round(microseconds, 3) for microseconds in sample(run)]
            timing = summarise(samples)
            is_tight = not timing["noisy"] and len(samples) >= WANTED_SAMPLES
            if is_tight or len(samples) >= MOST_SAMPLES or time.monotonic() - start >= TIME_LIMIT_SECONDS:
                return timing

    def flush(self) -> None:
        """By reading, which leaves no dirty line for the timed work to write back."""
        if self.cold_cache:
            self.flush_buffer.sum()

    def sample_on_gpu(self, run: Callable[[], Any]) -> list[float]:
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(BATCH)]
        # Keeps the device busy for a few milliseconds, while the host queues the whole batch.
        torch.cuda._sleep(4_000_000)
        for start, stop in events:
            self.flush()
            start.record()
            run()
            stop.record()
        torch.cuda.synchronize()
        return [1000 * start.elapsed_time(stop) for start, stop in events]

    def sample_on_cpu(self, run: Callable[[], Any]) -> list[float]:
        samples = []
        for _ in range(BATCH):
            self.flush()
            start = time.perf_counter()
            run()
            samples.append(1e6 * (time.perf_counter() - start))
        return samples
