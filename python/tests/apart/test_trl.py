import json
from functools import partial
from importlib.resources import files

import pytest
from datasets import Dataset
from transformers import AutoTokenizer, Qwen2Config, Qwen2ForCausalLM
from trl import GRPOConfig, GRPOTrainer

from postmortem.adapters.trl import ForensicsEnvironment


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """Random weights, with a small model's vocabulary and a chat template that has tool calls."""
    folder = tmp_path_factory.mktemp("model")
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer.chat_template = (files("trl") / "chat_templates/qwen3.jinja").read_text()
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 2}
    Qwen2ForCausalLM(Qwen2Config(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)).save_pretrained(folder)
    return str(folder)


def test_the_example_trains(run_example, tiny_model):
    flags = ["--max-steps=1", "--max-completion-length=8", "--group-size=2", "--cpu"]
    assert "rewards/ForensicsEnvironment/mean" in run_example("trl_grpo.py", tiny_model, *flags)


def test_the_trainers_tool_loop_earns_the_score(client, investigator, tiny_model, tmp_path):
    prompt = [{"role": "user", "content": "Investigate."}]
    trainer = GRPOTrainer(
        model=tiny_model,
        train_dataset=Dataset.from_list([{"prompt": prompt, "seed": 3}]),
        environment_factory=partial(ForensicsEnvironment, client),
        args=GRPOConfig(
            tmp_path,
            max_steps=1,
            max_completion_length=2048,
            num_generations=2,
            per_device_train_batch_size=2,
            use_cpu=True,
            bf16=False,
            logging_steps=1,
        ),
    )
    assert sorted(tool.__name__ for tool in trainer.tools) == sorted(tool.name for tool in client.tools())
    tokenizer = trainer.processing_class

    def scripted(prompt_ids, *_, **__):
        """Stands in for sampling alone: the trainer still parses the calls, runs them and collects the reward."""
        replies = []
        for ids in prompt_ids:
            told = tokenizer.decode(ids).rsplit("<|im_start|>user", 1)[1]
            name, arguments = investigator.call(told)
            call = f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
            replies.append(tokenizer.encode(("Done." if "is over" in told else call) + "<|im_end|>"))
        return replies, None, None

    trainer._generate_single_turn = scripted
    trainer.train()
    assert trainer.state.log_history[0]["rewards/ForensicsEnvironment/mean"] == 1.0
