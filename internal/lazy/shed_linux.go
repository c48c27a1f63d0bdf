package lazy

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// ShedPages lets go of the binary's code and constants, for a process that is about to wait. Linux maps
// them in large pieces, so most of what is resident was never used. It maps again what is needed.
func ShedPages() {
	mappings, _ := os.ReadFile("/proc/self/smaps") // Without it they stay.
	var start, end, offset, inode uintptr
	var mode, device string
	for line := range strings.Lines(string(mappings)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &start, &end, &mode, &offset, &device, &inode); err != nil {
				return
			}
		// A page that the loader has patched is anonymous, and could not be read back from the file.
		case len(fields) == 3 && fields[0] == "Anonymous:" && fields[1] == "0" && inode != 0 && (mode == "r-xp" || mode == "r--p"):
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
		}
	}
}
