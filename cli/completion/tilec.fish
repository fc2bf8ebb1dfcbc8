# For config.fish:  tilec completion fish | source
function __tilec_candidates
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l current (commandline --current-token --cut-at-cursor)
    $words[1] completion after -- $words[2..] "$current" 2>/dev/null
end
complete --command tilec --arguments '(__tilec_candidates)'
