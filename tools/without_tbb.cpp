// Stands in for Intel's TBB in a wheel's executables, whose library would need a recent libstdc++.
// Stan is built without threads, so it only announces itself to TBB and never gives it work.
// Anything more stops the program, and a function that is missing here stops the linker.
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_scheduler_observer.h>

#include <cstdio>
#include <cstdlib>

namespace tbb::detail::r1 {

void observe(d1::task_scheduler_observer&, bool) {}
void create(d1::global_control&) {}
void destroy(d1::global_control&) {}
void initialize(d1::task_arena_base&) {}
void terminate(d1::task_arena_base&) {}

[[noreturn]] static void refuse() {
  std::fputs("Error: this program came in a wheel, and cannot use TBB's threads.\n", stderr);
  std::abort();
}

using d1::execution_data, d1::small_object_pool, d1::task_group_context;

void* allocate(small_object_pool*&, std::size_t) { refuse(); }
void* allocate(small_object_pool*&, std::size_t, const execution_data&) { refuse(); }
void deallocate(small_object_pool&, void*, std::size_t, const execution_data&) { refuse(); }
void deallocate_memory(void*) { refuse(); }
void* cache_aligned_allocate(std::size_t) { refuse(); }
void cache_aligned_deallocate(void*) { refuse(); }
std::size_t cache_line_size() { refuse(); }
void initialize(task_group_context&) { refuse(); }
void destroy(task_group_context&) { refuse(); }
bool is_group_execution_cancelled(task_group_context&) { refuse(); }
void spawn(d1::task&, task_group_context&) { refuse(); }
void execute_and_wait(d1::task&, task_group_context&, d1::wait_context&, task_group_context&) {
  refuse();
}
d1::slot_id execution_slot(const execution_data*) { refuse(); }
int max_concurrency(const d1::task_arena_base*) { refuse(); }
void notify_waiters(std::uintptr_t) { refuse(); }
void throw_exception(exception_id) { refuse(); }

}  // namespace tbb::detail::r1
