"""Score a model with Inspect AI. Needs the extra `inspect-ai`.

python examples/inspect_eval.py openai/gpt-6-luna
"""

import sys

import inspect_ai

from postmortem.adapters.inspect_ai import forensics

[log] = inspect_ai.eval(forensics(tasks="noisy_entry", seeds=3), model=sys.argv[1])
if log.results is None:
    sys.exit(f"the evaluation failed: {log.error}")
print("mean score", log.results.scores[0].metrics["mean"].value)
