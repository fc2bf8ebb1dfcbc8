// The user's files. What cannot be read or written fails the job.
//
// The process keeps a list of its inputs and outputs, by the files themselves and not by their names. No output may
// replace an input, another output, a file that looks like another kind of input, or a stranger's file under a name
// that tilec chose. All outputs that are claimed are checked before any is written.
#ifndef TILEC_CLI_FILES_H
#define TILEC_CLI_FILES_H

#include "support/files.h"

// Also lists the file as an input.
Bytes file_read(Job *job, const char *path);

// Lists an input that something else reads. Any thread may call it.
void input_note(const char *path);

// The kinds of input. An output may replace one that this call does not read only if it is of the same kind.
typedef enum FileKind { FILE_OTHER, FILE_SOURCE, FILE_ARRAY, FILE_JSON } FileKind;

typedef struct Claim {
    const char *option; // that asks for the output, for messages
    const char *path;   // null or "-" is stdout
    FileKind kind;
    // For a name that tilec chose: text near the start of every such file that tilec writes.
    const char *mark;
    const char *updates; // the path of the one input that this output is the new content of, or null
    bool awaits_folder;  // which the command is yet to make
} Claim;

// Says that the file will be written. Do so early, so that a mistake costs no work.
void output_claim(Job *job, Claim claim);

// Checks the outputs against the inputs so far.
void outputs_check(Job *job);

// Empties both lists, for a process that does one command's work after another.
void files_forget(void);

// As support/output.h describes. A path that was not claimed is claimed here.
void file_write(Job *job, const char *path, Bytes bytes);
void file_write_text(Job *job, const char *path, const char *text);

// Removes an earlier run's output, which holds `mark` as for a Claim. Any other file stays.
void file_remove_stale(Job *job, const char *path, const char *mark);

bool path_is_stdout(const char *path);

#endif
