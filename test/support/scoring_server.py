"""A judge's endpoint whose scores and critique a test chooses."""

import json

from support.judging import ChatServer


class ScoringServer(ChatServer):
    score, critique = 0.9, "Sound."

    def answer(self, request):
        reply = super().answer(request)
        for choice in reply.body.get("choices", ()):
            text = choice["message"]["content"].replace("0.9", str(self.score))
            choice["message"]["content"] = text.replace('"Sound."', json.dumps(self.critique))
        return reply
