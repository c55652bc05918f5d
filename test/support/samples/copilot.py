from support.agent_logs import START
from support.copilot_session import CopilotSession


def sample(repo, home):
    session = CopilotSession(repo.root, home, at=START)
    session.reply("Done.", inputTokens=10, outputTokens=5)
    yield session.log
