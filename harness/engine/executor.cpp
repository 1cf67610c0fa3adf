#include "engine/executor.hpp"

#include <future>
#include <map>

#include "engine/interrupt.hpp"

namespace bagcheck {
namespace {

/// One crew's part in a batch.
struct Work {
  std::vector<const protocol::Call*> calls;
  std::vector<std::optional<Outcome>> outcomes;

  explicit Work(std::size_t size) : calls(size), outcomes(size) {}
};

class BatchRun {
 public:
  BatchRun(const Batch& batch, std::span<const Subject> subjects, Clock::time_point deadline)
      : batch_(batch), subjects_(subjects), deadline_(deadline) {
    const std::size_t size = batch.trials.size();
    for (const Subject& subject : subjects) {
      Work& own = own_work_.emplace_back(size);
      Work& shared =
          reference_work_.try_emplace(subject.backend->reference.get(), size).first->second;
      plan(subject, 0, own);
      for (std::size_t index = 0; index < size; ++index) {
        if (own.calls[index] != nullptr) shared.calls[index] = own.calls[index];
      }
    }
  }

  void start() {
    for (std::size_t index = 0; index < subjects_.size(); ++index) {
      Crew& crew = subjects_[index].backend->crew;
      start_lanes(crew, own_work_[index],
                  [this, &crew](std::size_t lane, Calls calls, Outcomes outcomes) {
                    crew.lanes[lane].run(calls, outcomes, {crew.timeout, deadline_});
                  });
    }
    for (auto& [reference, work] : reference_work_) {
      start_lanes(reference->crew(), work,
                  [this, shared = reference](std::size_t lane, Calls calls, Outcomes outcomes) {
                    shared->run(lane, calls, outcomes, deadline_);
                  });
    }
  }

  /// False if some case was left unrecorded.
  bool finish() {
    for (auto& lane : running_) lane.wait();
    for (auto& lane : running_) lane.get();
    for (auto& [reference, work] : reference_work_) reference->take_stock();
    bool whole = true;
    for (std::size_t index = 0; index < subjects_.size(); ++index) {
      whole = settle(subjects_[index], own_work_[index]) && whole;
    }
    return whole;
  }

 private:
  /// Hazardous cases are left out, to run alone when their turn comes.
  void plan(const Subject& subject, std::size_t from, Work& work) const {
    for (std::size_t index = from; index < batch_.trials.size(); ++index) {
      const Trial& trial = batch_.trials[index];
      const bool wanted = !work.outcomes[index] && !subject.backend->is_hazardous(trial) &&
                          subject.backend->supports(trial) && !subject.recorder->presumes(trial);
      work.calls[index] = wanted ? &trial.call() : nullptr;
    }
  }

  template <typename Run>
  void start_lanes(Crew& crew, Work& work, Run run) {
    const std::size_t groups = batch_.group_ends.size();
    std::size_t first = 0;
    for (std::size_t lane = 0; lane < crew.lanes.size(); ++lane) {
      const std::size_t last_group = (lane + 1) * groups / crew.lanes.size();
      const std::size_t end = last_group == 0 ? 0 : batch_.group_ends[last_group - 1];
      running_.push_back(std::async(std::launch::async, run, lane,
                                    Calls(work.calls).subspan(first, end - first),
                                    Outcomes(work.outcomes).subspan(first, end - first)));
      first = end;
    }
  }

  /// Runs what the lanes left: a hazardous case, or the rest of the batch after a crash.
  void catch_up(const Subject& subject, std::size_t index, Work& own, Work& shared) const {
    Backend& backend = *subject.backend;
    const Trial& trial = batch_.trials[index];
    if (backend.is_hazardous(trial)) {
      own.outcomes[index] = backend.run_one(trial, backend.crew.timeout);
      if (!shared.outcomes[index]) shared.outcomes[index] = backend.reference->run_one(trial, true);
      return;
    }
    plan(subject, index, own);
    backend.crew.lanes.front().run(Calls(own.calls).subspan(index),
                                   Outcomes(own.outcomes).subspan(index),
                                   {backend.crew.timeout, deadline_});
  }

  bool settle(const Subject& subject, Work& own) {
    const Backend& backend = *subject.backend;
    Recorder& recorder = *subject.recorder;
    Work& shared = reference_work_.at(backend.reference.get());
    for (std::size_t index = 0; index < batch_.trials.size(); ++index) {
      const Trial& trial = batch_.trials[index];
      if (recorder.wants_to_stop()) return false;
      if (!own.outcomes[index] && !backend.supports(trial)) {
        recorder.record_unsupported(trial);
        continue;
      }
      if (!own.outcomes[index] && recorder.presumes(trial)) {
        recorder.record_presumed(trial);
        continue;
      }
      if (!own.outcomes[index] && !interrupted() && Clock::now() < deadline_) {
        catch_up(subject, index, own, shared);
      }
      if (!own.outcomes[index]) return false;
      const Outcome* reference = shared.outcomes[index] ? &*shared.outcomes[index] : nullptr;
      std::optional<Outcome> late;
      const Assessment assessment = assess(trial, *own.outcomes[index], backend.standards, [&] {
        // The deadline may have cut the reference off before the backend.
        if (reference != nullptr) return reference;
        late = backend.reference->run_one(trial, backend.is_hazardous(trial));
        if (late) reference = &*late;
        return reference;
      });
      recorder.record({trial, *own.outcomes[index], reference, assessment,
                       std::span(batch_.trials).first(index)});
    }
    return true;
  }

  const Batch& batch_;
  std::span<const Subject> subjects_;
  Clock::time_point deadline_;
  std::vector<Work> own_work_;
  std::map<Reference*, Work> reference_work_;
  /// Last, so that the lanes have ended before what they use goes away.
  std::vector<std::future<void>> running_;
};

}  // namespace

bool execute(CaseSource& source, std::span<const Subject> subjects, const Schedule& schedule) {
  const auto must_stop = [&] {
    return interrupted() || std::ranges::any_of(subjects, [](const Subject& subject) {
             return subject.recorder->wants_to_stop();
           });
  };
  // Small batches at first, for a quick first finding.
  std::size_t size = std::min<std::size_t>(schedule.batch_size, 16);
  for (Batch batch = source.next_batch(size); !batch.trials.empty();) {
    size = std::min(2 * size, schedule.batch_size);
    Batch next;
    {
      // Listed cases always run, however late.
      BatchRun run(batch, subjects, batch.generated ? schedule.deadline : Clock::time_point::max());
      run.start();
      next = source.next_batch(size);
      if (run.finish() && schedule.on_batch) schedule.on_batch(batch);
    }
    if (must_stop()) return false;
    if (Clock::now() >= schedule.deadline) {
      source.stop_generating();
      if (next.generated) next = source.next_batch(size);
    }
    batch = std::move(next);
  }
  return !interrupted();
}

}  // namespace bagcheck
