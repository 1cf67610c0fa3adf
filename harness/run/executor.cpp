#include "run/executor.hpp"

#include <future>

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
           Clock::time_point deadline)
      : batch_(batch), subjects_(backends_under_test), deadline_(deadline) {
    for (const BackendUnderTest& subject : subjects_)
      plan(subject, 0, work_.emplace_back(batch.cases.size()));
  }

  void start() {
    for (std::size_t index = 0; index < subjects_.size(); ++index)
      start_jobs(subjects_[index].backend->workers, work_[index]);
  }

  /// How many cases every backend has recorded.
  std::size_t finish() {
    for (auto& task : running_) task.wait();
    for (auto& task : running_) task.get();
    std::size_t recorded = batch_.cases.size();
    for (std::size_t index = 0; index < subjects_.size(); ++index) {
      recorded = std::min(recorded, settle(subjects_[index], work_[index]));
    }
    return recorded;
  }

 private:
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

  void start_jobs(WorkerPool& workers, Work& work) {
    const std::size_t groups = batch_.group_ends.size();
    std::size_t first = 0;
    for (std::size_t job = 0; job < workers.runners.size(); ++job) {
      const std::size_t last_group = (job + 1) * groups / workers.runners.size();
      const std::size_t end = last_group == 0 ? 0 : batch_.group_ends[last_group - 1];
      running_.push_back(std::async(std::launch::async, [=, this, &workers, &work] {
        workers.runners[job].run(Calls(work.calls).subspan(first, end - first),
                                 Outcomes(work.outcomes).subspan(first, end - first),
                                 {workers.timeout, deadline_}, AfterPoisoning::Stop);
      }));
      first = end;
    }
  }

  /// Runs what the runners left: a hazardous case, or the rest of the batch after a lost worker.
  void catch_up(const BackendUnderTest& subject, std::size_t index, Work& own) const {
    Backend& backend = *subject.backend;
    const PreparedCase& prepared = batch_.cases[index];
    if (backend.is_hazardous(prepared)) {
      own.outcomes[index] = backend.run_one(prepared, backend.workers.timeout);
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
        catch_up(subject, index, own);
      }
      if (!own.outcomes[index]) return index;
      const ReferenceSource reference = backend.reference_for(prepared);
      const Assessment assessment = backend.assess(prepared, *own.outcomes[index], reference);
      const Observation observation{prepared, *own.outcomes[index], reference, assessment,
                                    std::span(batch_.cases).first(index)};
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
  std::vector<Work> work_;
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
      BatchRun run(batch, backends_under_test, deadline);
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
