import json
import re
from functools import partial
from importlib.resources import files

import pytest
from datasets import Dataset
from transformers import AutoTokenizer, Qwen2Config, Qwen2ForCausalLM
from transformers.utils import get_json_schema
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import postmortem as pm
from postmortem.adapters.trl import BreachEnvironment, ForensicsEnvironment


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
    assert "rewards/BreachEnvironment/mean" in run_example("trl_grpo.py", tiny_model, *flags)


def test_a_breach_environments_tools_take_the_arguments_of_the_servers(client):
    environment = BreachEnvironment(client)
    for tool in client.tools("breach_easy"):
        described = get_json_schema(getattr(environment, tool.name))["function"]["parameters"]
        assert described["properties"].keys() == json.loads(tool.schema)["properties"].keys()


def test_a_worked_solution_is_an_example_for_the_sft_trainer(client, tiny_model, tmp_path):
    examples = [client.solution(pm.World("intrusion_easy", seed)).chat() for seed in range(2)]
    trainer = SFTTrainer(
        model=tiny_model,
        train_dataset=Dataset.from_list(examples, on_mixed_types="use_json"),
        args=SFTConfig(tmp_path, max_length=None, use_cpu=True, bf16=False),
    )
    text = trainer.processing_class.decode(trainer.train_dataset[0]["input_ids"])
    calls = [json.loads(call) for call in re.findall(r'<tool_call>\n({"name": ".*)\n', text)]
    assert calls == [call["function"] for message in examples[0]["messages"] for call in message.get("tool_calls", [])]


@pytest.mark.parametrize("shell", [False, True])
def test_the_trainers_tool_loop_earns_the_score(client, investigator, tiny_model, tmp_path, shell):
    prompt = [{"role": "user", "content": "Investigate."}]
    trainer = GRPOTrainer(
        model=tiny_model,
        train_dataset=Dataset.from_list([{"prompt": prompt, "seed": 3}]),
        environment_factory=partial(ForensicsEnvironment, client, shell=shell),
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
    assert sorted(tool.__name__ for tool in trainer.tools) == sorted(tool.name for tool in client.tools(shell=shell))
    tokenizer = trainer.processing_class

    def scripted(prompt_ids, *_, **__):
        """Stands in for sampling alone: the trainer still parses the calls, runs them and collects the reward."""
        replies = []
        for ids in prompt_ids:
            told = tokenizer.decode(ids).rsplit("<|im_start|>user", 1)[1]
            name, arguments = investigator.call(told)
            if shell and name == "search":
                name, arguments = "shell", {"command": "grep 'Accepted password' /var/log/auth.log"}
            call = f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
            replies.append(tokenizer.encode(("Done." if "is over" in told else call) + "<|im_end|>"))
        return replies, None, None

    trainer._generate_single_turn = scripted
    trainer.train()
    assert trainer.state.log_history[0]["rewards/ForensicsEnvironment/mean"] == 1.0
