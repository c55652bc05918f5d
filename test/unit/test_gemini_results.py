"""What is read of a Gemini CLI call's result besides its text."""

import json

import pytest

from tipstaff.adapters.agents.transcripts import read_transcript


def steps_of(tmp_path, *results):
    header = {"sessionId": "s", "projectHash": "h", "startTime": "2026-06-01T11:00:00.000Z"}
    calls = [
        {"id": "c", "name": "read_file", "args": {}, "status": "success", "result": result}
        | {"timestamp": "2026-06-01T11:00:45.000Z"}
        for result in results
    ]
    messages = [
        {"id": f"m{number}", "type": "gemini", "timestamp": header["startTime"], "toolCalls": [call]}
        for number, call in enumerate(calls)
    ]
    log = tmp_path / "session-1.jsonl"
    log.write_text("".join(json.dumps(row) + "\n" for row in (header, *messages)))
    return read_transcript(str(log))[0].steps


RESPONSE = {"id": "c", "response": {"output": "Binary content provided."}}


@pytest.mark.parametrize(
    "result_with",
    [
        lambda image: [{"functionResponse": RESPONSE}, image],
        lambda image: [{"functionResponse": RESPONSE | {"parts": [image]}}],
    ],
)
def test_an_image_is_part_of_the_result(tmp_path, result_with):
    first, same, other = steps_of(tmp_path, *(result_with({"inlineData": {"data": it}}) for it in "aab"))
    assert first.result == same.result != other.result


def test_a_call_lasts_from_its_message_to_its_own_time(tmp_path):
    assert steps_of(tmp_path, [{"functionResponse": RESPONSE}])[0].seconds == 45
