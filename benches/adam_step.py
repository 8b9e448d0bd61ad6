"""Time a whole Adam step beside DeepXDE and JAX, on the same two cores.

    python benches/adam_step.py target/release/pinnwave

Run it on Linux, with a Python that has benches/peers/requirements.txt. The programs take turns, and each figure is the
median of the rounds. The exit status is 0 when every target is met.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile

from common import ROOT, output

# Hidden layers, steps in a timing, and how many times faster than DeepXDE and than JAX we must be.
NETWORKS = [("128,128,64,64,64,64", 300, 3.3, 1.6), ("32,32,32", 3000, 4.5, 1.6)]
DEEPXDE = ["tensorflow", "tensorflow --xla", "tensorflow.compat.v1", "pytorch", "jax"]
MEMORY_TARGET_MB = 300


def ours(binary: str, hidden: str, steps: int, device: str) -> tuple[float, float]:
    """Milliseconds a step, and the peak memory of the whole run in MB. It has 80 velocity rows that the peers lack."""
    settings = [f"network.hidden=[{hidden}]", f'stage=[{{ optimizer = "adam", steps = {steps} }}]']
    with tempfile.TemporaryDirectory() as scratch:
        command = [binary, "train", f"{ROOT}/configs/soft_soft.toml", "--json", "--out", scratch, "--device", device]
        command += [word for setting in settings for word in ("--set", setting)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            stage = json.load(process.stdout)["stages"][0]
            usage = os.wait4(process.pid, 0)[2]
    return 1e3 * stage["seconds"] / stage["steps"], usage.ru_maxrss / 1024


def peer(script: str, hidden: str, steps: int, backend: str = "jax", *flags: str) -> float:
    environment = ["env", f"DDE_BACKEND={backend}", "TF_USE_LEGACY_KERAS=1"]
    command = [sys.executable, f"{ROOT}/benches/peers/{script}", "--hidden", hidden, "--steps", str(steps), *flags]
    return float(json.loads(output(*environment, *command).splitlines()[-1])["ms_per_step"])


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", default="cpu", help="for pinnwave; the peers use the device that they find")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    met = True
    for hidden, steps, *targets in NETWORKS:
        trials = {name: peer("deepxde_step.py", hidden, steps // 3, *name.split()) for name in DEEPXDE}
        best = min(trials, key=lambda name: trials[name])
        print(f"[{hidden}] DeepXDE, ms a step:", ", ".join(f"{name} {ms:.2f}" for name, ms in trials.items()))
        rounds = [
            (
                *ours(args.binary, hidden, steps, args.device),
                peer("deepxde_step.py", hidden, steps, *best.split()),
                peer("jax_step.py", hidden, steps),
            )
            for _ in range(args.rounds)
        ]
        step, memory, *others = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"  pinnwave {step:.3f} ms, peak memory {memory:.0f} MB (target {MEMORY_TARGET_MB})")
        met &= memory < MEMORY_TARGET_MB
        for name, ms, target in zip([f"DeepXDE ({best})", "JAX"], others, targets, strict=True):
            print(f"  {name} {ms:.3f} ms: {ms / step:.1f}x (target {target}x)", flush=True)
            met &= ms / step >= target
    return met


if __name__ == "__main__":
    sys.exit(not main())
