package runner

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// shedPages lets go of the code and constants that start-up touched, most of which belong
// to other commands. The kernel maps again what a supervisor does use.
func shedPages() {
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
