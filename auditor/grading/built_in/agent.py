"""The built-in agent's loop: ask the model, carry out its calls, and stop at its answer or at a limit."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from pydantic import ValidationError
from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    Tool,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from auditor.ecosystem.claims import claim_in
from auditor.ecosystem.credentials import without_secrets
from auditor.grading.agent_environment import NotTried
from auditor.grading.built_in.endpoints import Endpoint
from auditor.grading.built_in.provider import ContextFull, Provider, open_provider
from auditor.grading.built_in.tools import ToolError, Tools
from auditor.grading.tasks import Attempt
from auditor.grading.trial_store import Slot
from auditor.model.scores import AgentRun
from auditor.model.times import now
from auditor.model.transcript import ToolCall, Transcript, Turn

_INSTRUCTIONS = (
    "You are repairing a Python project, which you can reach only through your tools. Paths start at the "
    "project's root. There is no network and no version history, and nobody will answer a question. You have "
    "{turns} turns, and may call several tools in each. An answer without a tool call ends your work, so keep "
    "a turn for it."
)
_TIMED_OUT = "agent_timed_out"
_CUT_SHORT = {"length": "output_limit", "content_filter": "refused"}
# A shorter key is a local server's placeholder, and may be a word of the project's own.
_SHORTEST_REAL_KEY = 20


@dataclass(frozen=True)
class BuiltInAgent:
    """A model with its limits for one trial. `max_tokens` counts input and output over all turns."""

    endpoint: Endpoint
    max_turns: int
    max_tokens: int
    timeout: float

    @property
    def identity(self) -> str:
        return f"built in: {self.max_turns} turns, {self.max_tokens} tokens"

    def attempt(self, attempt: Attempt) -> AgentRun:
        experiment, environment = attempt.experiment, attempt.environment()
        test_timeout = min(experiment.options.phase_timeout(experiment.case), self.timeout)
        started_at, prompt = now(), attempt.prompt.read_text(encoding="utf-8")
        with (
            open_provider(
                self.endpoint, experiment.session.runtime.cancelled, experiment.progress.notice
            ) as provider,
            Tools(environment, test_timeout) as tools,
        ):
            conversation = Conversation(self, provider, tools, prompt)
            try:
                ending = conversation.run(attempt.show)
            finally:
                Slot(attempt.logs).save_transcript(conversation.transcript)
        transcript = conversation.transcript
        flags = [*environment.flags, *filter(None, (ending, tools.tried_outside and "outside_paths"))]
        claim = claim_in("\n".join(turn.text for turn in transcript.turns))
        ran = AgentRun(claim, 0, ending == _TIMED_OUT, started_at, round(transcript.seconds, 2))
        return attempt.finish(replace(ran, flags=tuple(map(str, flags)), usage=transcript.usage), tools.edits)


class Conversation:
    """One trial's exchange with the model. `transcript` holds the turns that have ended."""

    def __init__(self, agent: BuiltInAgent, provider: Provider, tools: Tools, prompt: str) -> None:
        self.transcript = Transcript(_INSTRUCTIONS.format(turns=agent.max_turns), prompt)
        self._agent, self._provider = agent, provider
        self._functions = {function.__name__: function for function in tools.offered}
        self._tools = {name: Tool(function, strict=False) for name, function in self._functions.items()}

    def run(self, show: Callable[[str], None]) -> str | None:
        """Go on until the model answers with no call. Return the flag for whatever else ended it."""
        instructions, definitions = (
            self.transcript.instructions,
            [tool.tool_def for tool in self._tools.values()],
        )
        messages: list[ModelMessage] = [
            ModelRequest([UserPromptPart(self.transcript.prompt)], instructions=instructions)
        ]
        while not (limit := self._limit_reached()):
            show(f"turn {len(self.transcript.turns) + 1}, {self.transcript.usage.tokens} tokens so far")
            try:
                response, seconds = self._provider.ask(messages, definitions)
            except ContextFull:
                if not self.transcript.turns:
                    raise NotTried("The prompt alone does not fit the model's context.") from None
                return "context_limit"
            calls = [self._call(part) for part in response.tool_calls]
            self._record(response, calls, seconds)
            if not calls:
                return _CUT_SHORT.get(response.finish_reason or "")
            results = [
                ToolReturnPart(
                    call.name, call.result, part.tool_call_id, outcome="failed" if call.failed else "success"
                )
                for part, call in zip(response.tool_calls, calls, strict=True)
            ]
            messages += [response, ModelRequest(results, instructions=instructions)]
        return limit

    def _limit_reached(self) -> str | None:
        usage, agent = self.transcript.usage, self._agent
        if usage.turns >= agent.max_turns:
            return "turn_limit"
        if usage.tokens >= agent.max_tokens:
            return "token_limit"
        return _TIMED_OUT if self.transcript.seconds >= agent.timeout else None

    def _call(self, part: ToolCallPart) -> ToolCall:
        """Carry out a call. A wrong one is answered with what is wrong, and costs the model only its turn."""
        name, started = part.tool_name, time.monotonic()
        arguments = self._without_key(part.args if isinstance(part.args, str) else part.args_as_json_str())
        try:
            if name not in self._tools:
                raise ToolError(f"There is no tool {name}. The tools are {', '.join(self._tools)}.")
            checked = self._tools[name].function_schema.validator.validate_json(arguments.strip() or "{}")
            result, failed = self._functions[name](**checked), False
        except ValidationError as error:
            faults = (
                f"{'.'.join(map(str, fault['loc'])) or 'all'}: {fault['msg']}" for fault in error.errors()
            )
            result, failed = f"The arguments are wrong. {'; '.join(faults)}.", True
        except ToolError as error:
            result, failed = str(error), True
        return ToolCall(
            name, arguments, self._without_key(result), failed, round(time.monotonic() - started, 2)
        )

    def _without_key(self, text: str) -> str:
        return without_secrets(text, self._agent.endpoint.secrets, _SHORTEST_REAL_KEY)

    def _record(self, response: ModelResponse, calls: list[ToolCall], seconds: float) -> None:
        def stored(text: str | None) -> str:
            return without_secrets(text or "", self._agent.endpoint.secrets).encode(errors="replace").decode()

        kept = tuple(
            replace(
                call, name=stored(call.name), arguments=stored(call.arguments), result=stored(call.result)
            )
            for call in calls
        )
        tokens = (response.usage.input_tokens, response.usage.output_tokens)
        turn = Turn(stored(response.text), stored(response.thinking), kept, *tokens, round(seconds, 2))
        self.transcript = replace(self.transcript, turns=(*self.transcript.turns, turn))
