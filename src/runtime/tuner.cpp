// Each tile is timed in its place in the model. Repeated alone, it would find its code and its
// weights in caches that they have left by the time a real run comes back to them.
#include "runtime/tuner.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <map>

#include "base/interruption.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "device/submits.h"
#include "runtime/job_writer.h"
#include "runtime/median.h"

namespace pumice::runtime {
namespace {

/// Places in the cost model's order: all of the first, and ever fewer further down.
constexpr std::array<size_t, 24> places = {0,  1,  2,  3,  4,  5,  6,  7,  8,  10, 12, 14,
                                           17, 20, 24, 28, 33, 39, 46, 54, 64, 76, 90, 108};
/// A software driver takes seconds to compile each.
constexpr size_t software_trials = 2;
constexpr int samples = 7;
/// A GPU lowers its clock while kernels compile, and takes this long to raise it again.
constexpr std::chrono::milliseconds warm_up(300);

struct Trial {
  size_t tile;  ///< As in a Job.
  std::unique_ptr<device::Pipeline> pipeline;
  std::vector<double> times;
};

/// The tiles to try for each kernel, compiled on all cores.
std::vector<std::vector<Trial>> compile_trials(const OpenDevice& device,
                                               std::span<const JobWriter> writers) {
  const size_t most = device.target.is_software ? software_trials : places.size();
  std::vector<std::vector<Trial>> trials(writers.size());
  std::vector<std::pair<const JobWriter*, Trial*>> work;
  for (size_t i = 0; i < writers.size(); ++i) {
    for (const size_t place : std::span(places).first(most)) {
      if (place < writers[i].tile_count()) trials[i].push_back({place});
    }
    for (Trial& trial : trials[i]) work.emplace_back(&writers[i], &trial);
  }
  parallel_for(work.size(), [&](size_t i) {
    const auto [writer, trial] = work[i];
    trial->pipeline =
        device.device->compile(writer->generate(trial->tile).kernel, device.target.features);
  });
  return trials;
}

/// `dispatches`, with the pipeline of `chosen(i)` in dispatch `i` wherever that is set.
std::vector<device::Command> with_pipelines(std::span<const device::Command> dispatches,
                                            const std::function<const Trial*(size_t)>& chosen) {
  std::vector<device::Command> commands(dispatches.begin(), dispatches.end());
  for (size_t i = 0; i < commands.size(); ++i) {
    if (const Trial* trial = chosen(i))
      std::get<device::Dispatch>(commands[i]).pipeline = trial->pipeline.get();
  }
  return commands;
}

/// Round `r` runs each kernel's trial number `r`, or its last. `trials` has those of each dispatch.
void time_trials(device::Device& device, std::span<const device::Command> dispatches,
                 const std::vector<std::vector<Trial>*>& trials) {
  const auto trial_in = [&](size_t round, size_t i) {
    return trials[i]->empty() ? nullptr : &(*trials[i])[std::min(round, trials[i]->size() - 1)];
  };
  size_t count = 1;
  for (const std::vector<Trial>* own : trials) count = std::max(count, own->size());
  std::vector<std::unique_ptr<device::Recording>> rounds;
  while (rounds.size() < count) {
    rounds.push_back(std::make_unique<device::Submits>(
        device, with_pipelines(dispatches, [&](size_t i) { return trial_in(rounds.size(), i); }),
        device::Timing::each));
  }
  const auto warm = std::chrono::steady_clock::now() + warm_up;
  while (std::chrono::steady_clock::now() < warm) rounds[0]->run();
  for (size_t sample = 0; sample < count * samples; ++sample) {
    check_interruption();
    rounds[sample / samples]->run();
    const std::vector<double> times = rounds[sample / samples]->times();
    for (size_t i = 0; i < times.size(); ++i) {
      if (Trial* trial = trial_in(sample / samples, i)) trial->times.push_back(times[i]);
    }
  }
}

double time_whole(device::Device& device, std::span<const device::Command> dispatches) {
  device::Submits recording(device, dispatches, device::Timing::whole);
  std::vector<double> times;
  while (std::ssize(times) < 3 * samples) {
    recording.run();
    times.push_back(recording.times()[0]);
  }
  return median(times);
}

}  // namespace

Fingerprint Tuner::key_of(const Job& job) const {
  const Target& target = device_.target;
  return Fingerprint::of(std::string("tile"), kernels::kernel_key(graph_, graph_.nodes[job.node]),
                         job.compute_units, target.name, device_.info.driver,
                         feature_names(target));
}

bool Tuner::recall(std::span<Job> jobs) const {
  bool has_all = true;
  for (Job& job : jobs) {
    const std::string text = disk_.load(key_of(job)).value_or("");
    has_all &= std::from_chars(text.data(), text.data() + text.size(), job.tile).ec == std::errc();
  }
  return has_all;
}

void Tuner::measure(std::span<Job> jobs, std::span<const device::Command> dispatches) const {
  // Jobs with equal kernels share their trials.
  std::map<Fingerprint, size_t> writer_of;
  std::vector<JobWriter> writers;
  for (const Job& job : jobs) {
    if (writer_of.emplace(key_of(job), writers.size()).second)
      writers.emplace_back(graph_, job, device_.target, sizes_);
  }
  std::vector<std::vector<Trial>> by_writer = compile_trials(device_, writers);
  const std::vector<std::vector<Trial>*> trials =
      map_each(jobs, [&](const Job& job) { return &by_writer[writer_of.at(key_of(job))]; });
  time_trials(*device_.device, dispatches, trials);

  const auto fastest = [&](size_t i) -> const Trial* {
    if (trials[i]->empty()) return nullptr;
    return &*std::ranges::min_element(*trials[i], {},
                                      [](const Trial& t) { return median(t.times); });
  };
  // Kernels that run side by side may not like what suits each alone.
  const bool is_better = time_whole(*device_.device, with_pipelines(dispatches, fastest)) <
                         time_whole(*device_.device, dispatches);
  std::map<Fingerprint, size_t> chosen;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (is_better && fastest(i) != nullptr) jobs[i].tile = fastest(i)->tile;
    chosen[key_of(jobs[i])] = jobs[i].tile;
  }
  for (const auto& [key, tile] : chosen) disk_.store(key, std::to_string(tile));
}

}  // namespace pumice::runtime
