"""Runs one case, forward and backward."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, Optional, TypeVar

import torch

from bagcheck_runner.arguments import TensorArgument, decode_arguments
from bagcheck_runner.auxiliary import beside_fake_outputs, own_auxiliary_outputs
from bagcheck_runner.backend import Backend, Execution
from bagcheck_runner.breach import Breach, BreachKind
from bagcheck_runner.frames import Reply, Request
from bagcheck_runner.prepared import PreparedLookup
from bagcheck_runner.results import Results, Role
from bagcheck_runner.sequence import Action, Sequence, decode_steps
from bagcheck_runner.timing import best_nanoseconds
from bagcheck_runner.transforms import TRANSFORMS, Outputs, Plain

T = TypeVar("T")
# Each output that has a gradient, and that gradient if the case gives it.
_Roots = list[tuple[torch.Tensor, Optional[torch.Tensor]]]
_SETUP, _FORWARD, _BACKWARD = range(3)
_PASS, _FETCH, _PREPARE = range(3)
_JUDGE, _TRACE, _TIME = range(3)
_PHASES = {Action.CALL: _FORWARD, Action.BACKWARD: _BACKWARD}
# One more than the harness keeps, so that it can tell that a message was cut.
_MESSAGE_LIMIT = (16 << 10) + 1


class _Call:
    def __init__(self, request: Request, backend: Backend) -> None:
        words = request.words
        self.backend = backend
        self.operator = backend.operators[next(request.texts)]
        self.operator.called = False
        backend.in_entry = self.operator.replacement is not None
        self.passes, self.grad_enabled = next(words), bool(next(words))
        self.results = Results(backend, next(words))
        self.keywords, self.tensors = decode_arguments(request)
        self.threads, self.purpose = next(words), next(words)
        self.transform = TRANSFORMS[next(words)]
        self.deterministic, self.guard_before = next(words), bool(next(words))
        self.steps = decode_steps(request)
        self.phase, self.stage = _SETUP, _PASS
        self.forward = self.backward = Execution.UNKNOWN
        self.contiguous, self.was_bypassed = True, False
        self.auxiliary: list[tuple[str, str, str]] = []
        self.nanoseconds = (0, 0)

    def all_tensors(self) -> list[TensorArgument]:
        return self.tensors + [each for step in self.steps for each in step.tensors]

    def attempt(self) -> str:
        """The backend's error, or "" if there is none."""
        message = ""
        try:
            if self.operator.is_prepared:
                message = self._run_prepared()
            elif self.steps:
                self._run_steps()
            else:
                self._run()
            self.results.find_alias(self.all_tensors())
        except Exception as error:
            self.backend.drain_error()
            return error_text(error)
        self.stage = _PASS
        return message

    def _run(self) -> None:
        backend, keywords = self.backend, self.keywords
        upstreams: dict[str, torch.Tensor] = {}
        for argument in self.tensors:
            (upstreams if argument.upstream else keywords)[argument.name] = argument.move_to(
                backend
            )
        if self.operator.prepared_by:
            forward = backend.operators[self.operator.prepared_by]
            keywords |= own_auxiliary_outputs(forward, keywords, backend)
        backend.settle()

        transform = self.transform(
            self.operator, keywords, upstreams, self.passes, backend.compiler
        )
        if self.purpose == _TIME:
            return self._time(transform)
        roots = self._roots_of(self._run_forward(transform), upstreams)
        if self.passes and all(_fits(*root) for root in roots):
            self._run_backward(transform, roots)
        for argument in self.tensors:
            self.results.add_if_changed(argument)

    def _roots_of(self, outputs: Outputs, upstreams: dict[str, torch.Tensor]) -> _Roots:
        return [
            (output, upstreams.get(each.upstream))
            for each, output in zip(self.operator.outputs, outputs)
            if each.upstream
        ]

    def _time(self, transform: Plain) -> None:
        upstreams: dict[int, torch.Tensor] = {}

        def reset() -> None:
            self.phase = _FORWARD
            for leaf in transform.leaves.values():
                leaf.grad = None

        def backward(outputs: Outputs) -> None:
            self.phase = _BACKWARD
            roots = self._roots_of(outputs, transform.upstreams)
            for at, (output, given) in enumerate(roots):
                if at not in upstreams:
                    upstreams[at] = torch.ones_like(output) if given is None else given
            transform.backward(tuple(output for output, _ in roots), tuple(upstreams.values()))

        torch._C._set_grad_enabled(self.grad_enabled)
        self.nanoseconds = best_nanoseconds(
            reset, transform.forward, backward if self.passes else None, self.backend.synchronize
        )

    def _run_steps(self) -> None:
        for argument in self.all_tensors():
            argument.move_to(self.backend)
        self.backend.settle()
        torch._C._set_grad_enabled(self.grad_enabled)
        sequence = Sequence(self.operator, self.keywords, self.tensors)
        for position, step in enumerate(self.steps):
            self.phase = _PHASES.get(step.action, _SETUP)
            if not sequence.take(step, position):
                break
        # A fallback may be that of any step's operators.
        if self.backend.settle() is Execution.NATIVE:
            self.forward = self.backward = Execution.NATIVE
        self.phase, self.stage = _BACKWARD if self.passes else _FORWARD, _FETCH
        sequence.add_results(self.results)

    def _run_prepared(self) -> str:
        """The first error of its steps. They go on after one, so that it hides nothing."""
        for argument in self.all_tensors():
            argument.move_to(self.backend)
        torch._C._set_grad_enabled(False)
        self.phase, self.stage, self.operator.called = _FORWARD, _PREPARE, True
        lookup = PreparedLookup(self.operator, self.keywords, self.tensors)
        self.backend.settle()
        self.stage = _PASS
        if self.purpose == _TIME:
            run = functools.partial(lookup.call, [])
            self.nanoseconds = best_nanoseconds(lambda: None, run, None, self.backend.synchronize)
            return ""
        outputs = {} if self.steps else {"output": lookup.call([])}
        errors = {}
        for position, step in enumerate(self.steps):
            name = f"steps[{position}].output"
            try:
                outputs[name] = lookup.call(step.tensors)
            except Exception as error:
                errors[name] = error_text(error)
        self.backend.settle()
        # Only now, so that it shows if a later call has overwritten one.
        self.stage = _FETCH
        for name, output in outputs.items():
            self.results.add(Role.OUTPUT, name, output)
        for name, text in errors.items():
            self.results.add_error(name, text)
        for argument in self.tensors:
            self.results.add_if_changed(argument)
        return next(iter(errors.values()), "")

    def _watched(self, phase: str, run: Callable[[], T]) -> T:
        if self.backend.waits.show and self.transform is Plain:
            return self.backend.waits.watch(phase, run, self.results.breaches)
        return run()

    def _run_forward(self, transform: Plain) -> Outputs:
        self.phase = _FORWARD
        torch._C._set_grad_enabled(self.grad_enabled)
        outputs = self._watched("forward", transform.forward)
        self.forward, self.was_bypassed = self.backend.settle(), transform.was_bypassed
        if error := transform.registration_error:
            self.results.breaches.append(Breach(BreachKind.REGISTRATION, "", error))
        self.stage = _FETCH
        described = self.operator.outputs
        for each, output in zip(described, outputs):
            if not each.auxiliary:
                self.results.add(Role.OUTPUT, each.name, output)
        if transform.tangent is not None:
            self.results.add(Role.TANGENT, described[0].name, transform.tangent)
        self.contiguous = _is_contiguous(outputs[0])
        if _is_frozen_view(outputs[0]):
            self.results.breaches.append(Breach(BreachKind.FROZEN_VIEW, "", ""))
        if described[-1].auxiliary and self.backend.device.type != "meta":
            self.auxiliary = beside_fake_outputs(self.operator, self.keywords, outputs)
        return outputs

    def _run_backward(self, transform: Plain, roots: _Roots) -> None:
        self.phase, self.stage = _BACKWARD, _PASS
        outputs = tuple(output for output, _ in roots)
        upstreams = tuple(torch.ones_like(out) if given is None else given for out, given in roots)
        self.backend.settle()
        gradients = self._watched("backward", lambda: transform.backward(outputs, upstreams))
        self.backward = self.backend.settle()
        self._add_gradients(gradients)
        self.stage = _PASS
        self._add_gradients(transform.second_backward())

    def _add_gradients(self, gradients: dict[str, torch.Tensor]) -> None:
        self.stage = _FETCH
        huge = [argument.name for argument in self.tensors if argument.leading or argument.mapped]
        for name, gradient in gradients.items():
            self.results.add(Role.GRADIENT, name, gradient, huge=name in huge)


def _is_contiguous(output: object) -> bool:
    if not isinstance(output, torch.Tensor) or output.layout is not torch.strided:
        return True
    return bool(output.is_contiguous())


def _is_frozen_view(output: Any) -> bool:
    """Autograd forbids changing a view in place if an autograd.Function has made it."""
    return (
        type(output) is torch.Tensor
        and output.requires_grad
        and output._is_view()
        and torch._C._autograd._get_creation_meta(output).name == "IN_CUSTOM_FUNCTION"
    )


def _fits(output: object, upstream: torch.Tensor | None) -> bool:
    """An output of the wrong type or shape is the finding, and autograd would only raise."""
    return isinstance(output, torch.Tensor) and (upstream is None or upstream.shape == output.shape)


def _set_deterministic(on: bool) -> None:
    # The public function imports the compiler to tell it too. That takes seconds, in every new
    # worker, and would pass for a hang of the backend.
    if "torch._inductor.config" in sys.modules:
        torch.use_deterministic_algorithms(on)
    else:
        torch._C._set_deterministic_algorithms(on)


def answer_call(request: Request, backend: Backend) -> Reply:
    """Raises only what is no fault of the backend's."""
    call = _Call(request, backend)
    if call.threads != torch.get_num_threads():
        torch.set_num_threads(call.threads)
    # With that on, torch would fill the inputs, which are read-only.
    if torch.are_deterministic_algorithms_enabled():
        _set_deterministic(False)
    if call.purpose == _TIME:
        backend.stop_watching_kernels()
    backend.guard.begin(call.guard_before)
    for argument in call.all_tensors():
        argument.build(backend.guard)
    if call.deterministic:
        _set_deterministic(True)
    message, operators = _traced(call) if call.purpose == _TRACE else (call.attempt(), [])
    breaches = backend.guard.end(call.results.in_memory) + call.results.breaches

    reply = call.results.reply
    reply.words[:0] = (call.results.count, bool(message), call.phase, call.forward, call.backward)
    called = (call.operator.called or call.phase != _FORWARD) and not call.was_bypassed
    reply.words += (call.stage, called, len(operators), call.contiguous, len(call.auxiliary))
    reply.texts = [message, *reply.texts, *operators]
    for texts in call.auxiliary:
        reply.texts += texts
    reply.words += (len(breaches), *(each.kind for each in breaches))
    for each in breaches:
        reply.texts += (each.tensor, each.text[:_MESSAGE_LIMIT])
    if call.purpose == _TIME:
        reply.words += call.nanoseconds
    return reply


def _traced(call: _Call) -> tuple[str, list[str]]:
    with torch.autograd.profiler.profile() as profile:
        message = call.attempt()
    names = dict.fromkeys(event.name for event in profile.function_events)
    return message, [name for name in names if name in call.operator.kernels]


def error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:_MESSAGE_LIMIT].replace("\0", " ")
