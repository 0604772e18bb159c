import inspect_ai
from inspect_ai.model import ModelOutput, ModelUsage, get_model


def test_the_registered_task_charges_for_bad_output_and_scores_an_unfinished_sample_zero(
    server, investigator, tmp_path
):
    def reply(messages, *_):
        if len(messages) == 1:
            output = ModelOutput.from_content("mockllm/model", "Let me think.")
        elif len(messages) == 3:
            output = ModelOutput.for_tool_call("mockllm/model", "read", {"path": 7})
        else:
            output = ModelOutput.for_tool_call("mockllm/model", *investigator.call(messages[-1].text))
        output.usage = ModelUsage()  # or the mock fetches a tokenizer to count with
        return output

    def evaluate(**limits):
        [log] = inspect_ai.eval(
            "postmortem/forensics",
            task_args={"tasks": "noisy_entry", "seeds": 1, "address": server.address},
            model=get_model("mockllm/model", custom_outputs=reply),
            log_dir=str(tmp_path),
            display="none",
            **limits,
        )
        return log.samples[0]

    sample = evaluate()
    assert sample.scores["graded"].value == 1.0
    assert sample.messages[4].text == "ERROR: malformed action: path must be a string\n(48 actions left)"
    assert evaluate(message_limit=4).scores["graded"].value == 0.0
