#include "cli/suites/ray.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/suites/ledger.h"
#include "cli/suites/tuning.h"

enum { REPORT_DESCRIPTOR = 3 };

// Without the package, Python would only say that a module is missing.
static const char START[] = "import importlib.util, sys\n"
                            "if not all(map(importlib.util.find_spec, ('tilec', 'ray'))):\n"
                            "    sys.exit(f'tilec: {sys.executable} lacks tilec or Ray: pip install \"tilec[ray]\"')\n"
                            "from tilec._suites import cluster\n"
                            "cluster.main()\n";

bool is_on_ray(const Options *options) {
    return option_text(options, OPTION_RAY) || option_text(options, OPTION_RAY_ADDRESS);
}

static json_t *spell_options(const Options *options, OptionSet set) {
    json_t *words = json_array();
    for (Option option = 0; option < OPTION_COUNT; option++)
        for (int i = 0; set >> option & 1 && i < options->given[option].count; i++)
            json_array_append_new(words,
                                  json_text(option_spelling(options->job, option, options->given[option].items[i])));
    return words;
}

// A file or a folder among a suite's entries stands for several, and is one piece of work.
static json_t *list_positions(const Ledger *ledger) {
    json_t *positions = json_array();
    for (int i = 0; i < ledger->entries.count; i++)
        if (!i || ledger->entries.items[i]->item != ledger->entries.items[i - 1]->item)
            json_array_append_new(positions, json_integer(ledger->entries.items[i]->item->position));
    return positions;
}

// The members of `Request` in cluster.py.
static json_t *describe_request(const Ledger *ledger) {
    Job *job = ledger->session->job;
    const Options *options = ledger->session->options;
    char command[PATH_MAX] = "";
    if (readlink("/proc/self/exe", command, sizeof command - 1) < 0)
        job_fail(job, STATUS_UNAVAILABLE, "cannot find this program's own path: %s", system_error(job, errno));
    OptionSet own = RAY_OPTIONS | TAKES(OUTPUT) | TAKES(METRICS) | TAKES(TRACE) | TAKES(SHARD) | TAKES(JOBS);
    OptionSet of_compiles = (SOURCE_OPTIONS | TARGET_OPTIONS | TAKES(FILTER)) & ~(TAKES(ARCH) | TAKES(DEVICE));
    return json_keep(job, json_pack("{so so ss ss? si sb so so so}", "suite", json_text(ledger->path), "command",
                                    json_text(command), "build", tilec_build_id(), "address",
                                    option_text(options, OPTION_RAY_ADDRESS), "cores",
                                    (int)option_integer(options, OPTION_JOBS, 1, INT32_MAX, 0), "is_afresh",
                                    option_text(options, OPTION_RETUNE) != NULL, "positions", list_positions(ledger),
                                    "compile_options", spell_options(options, of_compiles), "tuning_options",
                                    spell_options(options, ~own)));
}

typedef struct Driver {
    pid_t process;
    FILE *request, *reports;
    char *line;
} Driver;

// A driver whose reports nobody reads stops its work.
static void finish_driver(void *data) {
    Driver *driver = data;
    if (driver->request)
        fclose(driver->request);
    if (driver->reports)
        fclose(driver->reports);
    while (driver->process && waitpid(driver->process, NULL, 0) < 0 && errno == EINTR)
        continue;
    free(driver->line);
    *driver = (Driver){0};
}

// Its stdin is the request. Its reports come on a descriptor of their own, since Ray prints.
static Driver *start_driver(Job *job, const json_t *request) {
    Driver *driver = NEW(job, Driver);
    job_defer(job, finish_driver, driver);
    int ends[2];
    if (!(driver->request = tmpfile()) || json_dumpf(request, driver->request, JSON_ENSURE_ASCII) != 0 ||
        fseek(driver->request, 0, SEEK_SET) != 0 || pipe2(ends, O_CLOEXEC) != 0 ||
        !(driver->reports = fdopen(ends[0], "r")))
        job_fail(job, STATUS_UNAVAILABLE, "cannot start Ray's driver: %s", system_error(job, errno));
    const char *python = getenv("TILEC_PYTHON"); // NOLINT(concurrency-mt-unsafe): nothing sets one meanwhile
    const char *words[] = {python && *python ? python : "python3", "-c", START, NULL};
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);
    if (!problem) {
        problem = posix_spawn_file_actions_adddup2(&actions, fileno(driver->request), STDIN_FILENO);
        problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
        problem = problem ? problem : posix_spawn_file_actions_adddup2(&actions, ends[1], REPORT_DESCRIPTOR);
        problem =
            problem ? problem : posix_spawnp(&driver->process, words[0], &actions, NULL, (char *const *)words, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(ends[1]);
    if (problem)
        job_fail(job, STATUS_UNAVAILABLE, "cannot run %s, which Ray needs: %s; TILEC_PYTHON may name another", words[0],
                 system_error(job, problem));
    return driver;
}

// The archive is this process's to remove.
static void take_report(Job *job, Ledger *ledger, json_t *report) {
    progress_clear(&ledger->progress);
    fputs(json_text_at(report, "output", ""), stdout);
    fflush(stdout);
    fputs(json_text_at(report, "messages", ""), stderr);
    json_array_extend(ledger->results, json_object_get(report, "results"));
    const char *archive = json_text_at(report, "archive", NULL);
    tilec_context *context = session_context(ledger->session);
    tilec_error *error = archive && tilec_cache_folder(context) ? tilec_cache_import(context, archive, NULL) : NULL;
    if (error)
        say_once(ledger->session, job_format(job, "note: %s", tilec_error_message(error)));
    tilec_error_free(error);
    if (archive)
        unlink(archive);
    ledger_add_choices(job, ledger, json_object_get(report, "choices"));
    ledger_count(ledger, (Status)json_number_at(report, "status", 0));
}

// The first report names the card, and each later one is of one piece of work.
void tune_on_ray(Ledger *ledger) {
    Job *job = ledger->session->job;
    if (!ledger->entries.count)
        return;
    json_t *request = describe_request(ledger);
    Driver *driver = start_driver(job, request);
    int total = (int)json_array_size(json_object_get(request, "positions"));
    size_t room = 0;
    for (ssize_t length; ledger->done < total && (length = getline(&driver->line, &room, driver->reports)) > 0;) {
        json_t *report =
            json_keep(job, json_parse(job, "the report of Ray's driver", (Bytes){driver->line, (size_t)length}));
        if (ledger->card) {
            take_report(job, ledger, report);
        } else {
            ledger->card = json_text_at(report, "card", "");
            ledger->progress = progress_start("tuned", total, "entries");
        }
    }
    finish_driver(driver);
    progress_clear(&ledger->progress);
    if (ledger->done == total)
        return;
    if (ledger->has_unsaved)
        ledger_save(job, ledger);
    job_fail(job, STATUS_UNAVAILABLE, "Ray stopped after %d of %d entries%s", ledger->done, total,
             ledger->done ? "; the same command resumes" : "");
}

typedef struct Order {
    Session session;
    char *line;
    json_t *results;
} Order;

static void tune_order(Job *job, void *data) {
    Order *order = data;
    order->session.job = job;
    tilec_context *context = order->session.context;
    char *rest = order->line;
    const char *path = strsep(&rest, "\t\n"), *archive = strsep(&rest, "\t\n");
    if (!archive || !*archive)
        job_fail(job, STATUS_USAGE, "a line of input needs a suite and an archive, with a tab between them");
    for (const char *imported; (imported = strsep(&rest, "\t\n")) && *imported;)
        require(job, tilec_cache_import(context, imported, NULL));
    suite_tune(&order->session, path, order->results);
    require(job, tilec_cache_export(context, archive, NULL));
}

static void answer(json_t *object) {
    fputc('\f', stdout);
    json_dumpf(object, stdout, JSON_ENSURE_ASCII);
    fputc('\n', stdout);
    fflush(stdout);
    json_decref(object);
}

void tune_suites_from_input(Session *session) {
    const tilec_device_info *device = tilec_device_describe(session_device(session));
    progress_hide();
    answer(json_pack("{so ss ss}", "card", json_text(device->name), "arch", arch_name(device->sm), "build",
                     tilec_build_id()));
    char *line = NULL;
    size_t room = 0;
    for (Status status = STATUS_OK; status != STATUS_DRIVER_STICKY && getline(&line, &room, stdin) > 0;) {
        Job job = {0};
        Order order = {*session, line, json_array()};
        status = job_run(&job, tune_order, &order);
        if (status != STATUS_OK)
            say("%s", job.message);
        job_release(&job);
        files_forget();
        answer(json_pack("{so si sb}", "results", order.results, "status", (int)status, "is_last",
                         status == STATUS_DRIVER_STICKY));
    }
    free(line);
}
