#include "run/executor.hpp"

#include <future>
#include <map>

#include "support/interrupt.hpp"

namespace bagcheck {
namespace {

/// One worker pool's part in a batch.
struct Work {
  std::vector<const protocol::Call*> calls;
  std::vector<std::optional<Outcome>> outcomes;

  explicit Work(std::size_t size) : calls(size), outcomes(size) {}
};

class BatchRun {
 public:
  BatchRun(const Batch& batch, std::span<const BackendUnderTest> backends_under_test,
           Clock::time_point deadline, bool spares_reference)
      : batch_(batch),
        subjects_(backends_under_test),
        deadline_(deadline),
        spares_reference_(spares_reference) {
    const std::size_t size = batch.cases.size();
    for (const BackendUnderTest& subject : backends_under_test) {
      Work& own = own_work_.emplace_back(size);
      Work& shared =
          reference_work_.try_emplace(subject.backend->reference.get(), size).first->second;
      plan(subject, 0, own);
      for (std::size_t index = 0; index < size; ++index) {
        if (own.calls[index] != nullptr && !is_spared(index))
          shared.calls[index] = &batch.cases[index].on_cpu().call();
      }
    }
  }

  void start() {
    for (std::size_t index = 0; index < subjects_.size(); ++index) {
      WorkerPool& workers = subjects_[index].backend->workers;
      start_jobs(workers, own_work_[index],
                 [this, &workers](std::size_t job, Calls calls, Outcomes outcomes) {
                   workers.runners[job].run(calls, outcomes, {workers.timeout, deadline_},
                                            AfterPoisoning::Stop);
                 });
    }
    for (auto& [reference, work] : reference_work_) {
      start_jobs(reference->workers(), work,
                 [this, shared = reference](std::size_t job, Calls calls, Outcomes outcomes) {
                   shared->run(job, calls, outcomes, deadline_);
                 });
    }
  }

  /// How many cases every backend has recorded.
  std::size_t finish() {
    for (auto& task : running_) task.wait();
    for (auto& task : running_) task.get();
    for (auto& [reference, work] : reference_work_) reference->retire_if_unreliable();
    std::size_t recorded = batch_.cases.size();
    for (std::size_t index = 0; index < subjects_.size(); ++index) {
      recorded = std::min(recorded, settle(subjects_[index], own_work_[index]));
    }
    return recorded;
  }

 private:
  bool is_spared(std::size_t index) const {
    return spares_reference_ && batch_.cases[index].call().python != protocol::PythonUse::None;
  }

  bool is_for(const Backend& backend, std::size_t index) const {
    return batch_.numbers[index] <= backend.generated_cases.value_or(kUnbounded);
  }

  /// Hazardous cases are left out, to run alone when their turn comes.
  void plan(const BackendUnderTest& subject, std::size_t from, Work& work) const {
    for (std::size_t index = from; index < batch_.cases.size(); ++index) {
      const PreparedCase& prepared = batch_.cases[index];
      const bool wanted = !work.outcomes[index] && is_for(*subject.backend, index) &&
                          !subject.backend->is_hazardous(prepared) &&
                          subject.backend->supports(prepared) &&
                          !subject.recorder->presumes(prepared);
      work.calls[index] = wanted ? &prepared.call() : nullptr;
    }
  }

  template <typename Run>
  void start_jobs(WorkerPool& workers, Work& work, Run run) {
    const std::size_t groups = batch_.group_ends.size();
    std::size_t first = 0;
    for (std::size_t job = 0; job < workers.runners.size(); ++job) {
      const std::size_t last_group = (job + 1) * groups / workers.runners.size();
      const std::size_t end = last_group == 0 ? 0 : batch_.group_ends[last_group - 1];
      running_.push_back(std::async(std::launch::async, run, job,
                                    Calls(work.calls).subspan(first, end - first),
                                    Outcomes(work.outcomes).subspan(first, end - first)));
      first = end;
    }
  }

  /// Runs what the runners left: a hazardous case, or the rest of the batch after a lost worker.
  void catch_up(const BackendUnderTest& subject, std::size_t index, Work& own, Work& shared) const {
    Backend& backend = *subject.backend;
    const PreparedCase& prepared = batch_.cases[index];
    if (backend.is_hazardous(prepared)) {
      own.outcomes[index] = backend.run_one(prepared, backend.workers.timeout);
      if (!shared.outcomes[index] && !is_spared(index))
        shared.outcomes[index] = backend.reference->run_one(prepared, true);
      return;
    }
    plan(subject, index, own);
    backend.workers.runners.front().run(Calls(own.calls).subspan(index),
                                        Outcomes(own.outcomes).subspan(index),
                                        {backend.workers.timeout, deadline_}, AfterPoisoning::Stop);
  }

  std::size_t settle(const BackendUnderTest& subject, Work& own) {
    Backend& backend = *subject.backend;
    Recorder& recorder = *subject.recorder;
    Work& shared = reference_work_.at(backend.reference.get());
    for (std::size_t index = 0; index < batch_.cases.size(); ++index) {
      const PreparedCase& prepared = batch_.cases[index];
      if (recorder.wants_to_stop()) return index;
      if (!is_for(backend, index)) continue;
      if (!own.outcomes[index] && !backend.supports(prepared)) {
        recorder.record_unsupported(prepared);
        continue;
      }
      if (!own.outcomes[index] && recorder.presumes(prepared)) {
        recorder.record_presumed(prepared);
        continue;
      }
      if (!own.outcomes[index] && !interrupted() && Clock::now() < deadline_) {
        catch_up(subject, index, own, shared);
      }
      if (!own.outcomes[index]) return index;
      const Outcome* reference = shared.outcomes[index] ? &*shared.outcomes[index] : nullptr;
      std::optional<Outcome> late;
      const auto fetch_reference = [&] {
        // The deadline may have cut the reference off before the backend.
        if (reference != nullptr) return reference;
        late = backend.reference->run_one(prepared, backend.is_hazardous(prepared));
        if (late) reference = &*late;
        return reference;
      };
      const Assessment assessment = backend.assess(prepared, *own.outcomes[index], fetch_reference);
      if (assessment.grade == Grade::Failed && is_spared(index)) fetch_reference();
      const Observation observation{prepared,
                                    *own.outcomes[index],
                                    reference,
                                    assessment,
                                    std::span(batch_.cases).first(index),
                                    fetch_reference};
      if (assessment.grade == Grade::Unsupported) {
        recorder.record_declined(observation);
      } else {
        recorder.record(observation);
      }
    }
    return batch_.cases.size();
  }

  const Batch& batch_;
  std::span<const BackendUnderTest> subjects_;
  Clock::time_point deadline_;
  bool spares_reference_;
  std::vector<Work> own_work_;
  std::map<Reference*, Work> reference_work_;
  /// Last, so that the runners have ended before what they use goes away.
  std::vector<std::future<void>> running_;
};

/// Small at first, for a quick first finding. Under a deadline, a batch takes only a small part of
/// the time that is left, so that its failures can still be shrunk.
class BatchSizes {
 public:
  explicit BatchSizes(const Schedule& schedule)
      : schedule_(schedule), size_(std::min(schedule.batch_size, is_timed() ? kFewest : 16)) {}

  std::size_t current() const { return size_; }
  std::size_t next() {
    size_ = std::min(2 * size_, schedule_.batch_size);
    if (is_timed() && done_ > 0) {
      const auto now = Clock::now();
      const double fitting =
          static_cast<double>(done_) * (Seconds(schedule_.deadline - now) / (now - start_));
      size_ = static_cast<std::size_t>(std::clamp(fitting / 10, 1.0, static_cast<double>(size_)));
    }
    return size_;
  }
  void count(std::size_t cases) { done_ += cases; }

 private:
  static constexpr std::size_t kFewest = 4;
  bool is_timed() const { return schedule_.deadline != Clock::time_point::max(); }

  const Schedule& schedule_;
  std::size_t size_;
  std::size_t done_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace

bool execute(CaseSource& source, std::span<const BackendUnderTest> backends_under_test,
             const Schedule& schedule) {
  const auto must_stop = [&] {
    return interrupted() ||
           std::ranges::any_of(backends_under_test, [](const BackendUnderTest& subject) {
             return subject.recorder->wants_to_stop();
           });
  };
  BatchSizes sizes(schedule);
  // However long the start has taken, some case is judged.
  Clock::time_point deadline = schedule.deadline;
  for (const BackendUnderTest& subject : backends_under_test) {
    deadline = std::max(deadline, from_now(subject.backend->workers.timeout));
  }
  for (Batch batch = source.next_batch(sizes.current()); !batch.cases.empty();) {
    auto next = std::async(std::launch::async, &CaseSource::next_batch, &source, sizes.next());
    {
      BatchRun run(batch, backends_under_test, deadline, schedule.spares_reference);
      run.start();
      const std::size_t recorded = run.finish();
      sizes.count(recorded);
      if (schedule.on_batch) schedule.on_batch(batch, recorded);
    }
    if (must_stop()) return false;
    deadline = schedule.deadline;
    Seconds needed{};
    for (const BackendUnderTest& subject : backends_under_test)
      needed += subject.recorder->time_needed();
    if (needed > Seconds()) {
      const Seconds left = deadline - Clock::now();
      deadline = from_now((left - needed).count());
    }
    if (Clock::now() >= deadline) break;
    batch = next.get();
  }
  return !interrupted();
}

}  // namespace bagcheck
