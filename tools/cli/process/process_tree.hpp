// Finds and stops all processes that descend from one, whatever group or session they have moved
// to.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace stepmeter::cli {

/// Makes this process the parent of each descendant whose own parent ends, so that none leaves the
/// tree. Returns false if the system cannot do that, or cannot list the tree.
bool adopt_orphans();

/// Whether `descendants_of` works here.
bool can_list_descendants();

/// Parents come before their children.
std::vector<pid_t> descendants_of(pid_t root);

/// Asks processes to end with SIGTERM, which lets a launcher stop its ranks, and kills those that
/// are left after three seconds. `left` lists them, or their group as a negative number. Returns
/// false if some cannot be killed, such as those of another user.
bool stop_processes(const std::function<std::vector<pid_t>()>& left);

/// Leaves its parent's process group and name, so that what kills the parent spares this process.
void stand_apart();

/// Tells whether several descendants of this process are busy at once, as in `./load | ./train`. It
/// looks each time that their age has doubled, as finding them is slow.
class CompanyCheck {
 public:
  void look_if_due(double age_seconds);
  /// Between the last two looks, all but the busiest used over 1% of a CPU.
  [[nodiscard]] bool found_company() const { return found_company_; }

 private:
  std::map<pid_t, double> cpu_seconds_;
  double looked_at_seconds_ = 0;
  bool found_company_ = false;
};

/// Remembers the descendants of a process, as finding them reads all of /proc.
class Descendants {
 public:
  explicit Descendants(pid_t root) : root_(root) {}

  /// As `descendants_of`. It searches again only if the system has started a process or a thread.
  const std::vector<pid_t>& now();

 private:
  pid_t root_;
  std::vector<pid_t> processes_;
  std::optional<std::int64_t> newest_;  ///< At the last search.
  bool is_complete_ = false;
};

/// Stops and continues all descendants of a process.
class Freezer {
 public:
  explicit Freezer(pid_t root) : descendants_(root) {}

  void freeze();
  void thaw();
  /// Not for use while they are stopped.
  bool holds(pid_t process);
  /// The same goes for this.
  const std::vector<pid_t>& processes() { return processes_ = descendants_.now(); }

 private:
  Descendants descendants_;
  std::vector<pid_t> processes_;
  bool frozen_ = false;
};

}  // namespace stepmeter::cli
