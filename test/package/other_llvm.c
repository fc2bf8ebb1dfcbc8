// Uses the system's shared LLVM before main, and sets an option that would stop tilec's copy from emitting any PTX if
// the two shared their state.
void LLVMInitializeNVPTXTargetInfo(void);
void LLVMInitializeNVPTXTarget(void);
void LLVMParseCommandLineOptions(int count, const char *const *words, const char *overview);

__attribute__((constructor)) static void use_llvm(void) {
    static const char *const words[] = {"host", "-stop-after=nvptx-isel"};
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMParseCommandLineOptions(2, words, "");
}
