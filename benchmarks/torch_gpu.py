"""Times a step of β-TCVAE in PyTorch on a CUDA card, replayed as a CUDA graph.

It reuses one batch of 64×64 colour images, and prints its milliseconds a step as JSON.
"""

import argparse
import json
import time
from collections.abc import Callable

import torch
from torch_vae import Autoencoder

WARM_UP = 5


def recorded(step: Callable[[], None]) -> torch.cuda.CUDAGraph:
    # CUDA records only a step that has already run on another stream.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(WARM_UP):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=float, required=True)
    for name in ["--latents", "--batch", "--steps"]:
        parser.add_argument(name, type=int, required=True)
    parser.add_argument("--compiled", action="store_true")
    parser.add_argument("--bf16", action="store_true", help="autocast, in place of TF32")
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")

    model = Autoencoder("beta-tcvae", 64, 3, None, args.width, args.latents)
    model.to("cuda", memory_format=torch.channels_last)
    loss = torch.compile(model) if args.compiled else model
    adam = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True, capturable=True)
    images = torch.rand(args.batch, 64, 64, 3, device="cuda").permute(0, 3, 1, 2)

    def step() -> None:
        adam.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, args.bf16, cache_enabled=False):
            value = loss(images)
        value.backward()
        adam.step()

    graph = recorded(step)
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(args.steps):
        graph.replay()
    torch.cuda.synchronize()
    ms = 1000 * (time.perf_counter() - start) / args.steps
    print(json.dumps({"ms": ms, "card": torch.cuda.get_device_name()}))


if __name__ == "__main__":
    main()
