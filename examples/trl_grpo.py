"""Train a model with TRL's GRPO. Needs the extra `trl`, and a model whose chat template has tool calls.

python examples/trl_grpo.py Qwen/Qwen3-0.6B --max-steps 100
"""

import argparse
from functools import partial

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import postmortem as pm
from postmortem.adapters.trl import BreachEnvironment

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("--max-steps", type=int, default=100)
parser.add_argument("--max-completion-length", type=int, default=16384)
parser.add_argument("--group-size", type=int, default=8)
parser.add_argument("--cpu", action="store_true")
arguments = parser.parse_args()

prompt = [{"role": "user", "content": "Investigate this case with the tools, then submit it."}]
worlds = Dataset.from_list([{"prompt": prompt, "task": "breach_easy", "seed": seed} for seed in range(1000)])

with pm.local_server() as server, pm.Client(server.address) as client:
    trainer = GRPOTrainer(
        model=arguments.model,
        train_dataset=worlds,
        # Its balanced rules rank one weak case above another, which gives GRPO something to follow from the start.
        environment_factory=partial(BreachEnvironment, client),
        args=GRPOConfig(
            output_dir="grpo-output",
            max_steps=arguments.max_steps,
            max_completion_length=arguments.max_completion_length,
            num_generations=arguments.group_size,
            per_device_train_batch_size=arguments.group_size,
            use_cpu=arguments.cpu,
            bf16=not arguments.cpu,
            logging_steps=1,
        ),
    )
    trainer.train()
