"""The scripted model itself, as a client that does not stream sees it."""

import httpx
import pytest

from callboard.testing import ScriptedModel

BODY = {"model": "scripted", "stream": False, "messages": [{"role": "user", "content": "Hi"}]}


def test_each_api_can_answer_at_once():
    with ScriptedModel("a b", "c", {"d": 1}) as model:
        ollama, openai, anthropic = (
            httpx.post(model.url + path, json=BODY, trust_env=False).json()
            for path in ("/api/chat", "/v1/chat/completions", "/v1/messages")
        )
    assert ollama["message"]["content"] == "a b"
    assert openai["choices"][0]["message"]["content"] == "c"
    assert anthropic["content"][0]["text"] == '{"d": 1}'


def test_a_request_beyond_the_script_is_refused_with_its_prompt(ask, scripted_model):
    with pytest.raises(Exception, match="The script has no reply for: One more"):
        ask("One more")


def test_what_a_reply_function_raises_fails_the_test():
    with pytest.raises(ZeroDivisionError), ScriptedModel(lambda request: 1 / 0) as model:
        httpx.post(f"{model.url}/api/chat", json=BODY, trust_env=False)
