package runner

import (
	"fmt"
	"io"
)

// mirrored is how much is known here of a remote job.
type mirrored struct {
	Stage  Stage  `json:"stage"`
	Worker string `json:"worker"`
	Try    string `json:"try"`
	Logged int64  `json:"logged"`
}

// mirror adds what is new of the worker's log to the one here. The caller holds the job's recovery lock.
func (f folder) mirror(seen QueueStatus) {
	heartbeat := seen.Heartbeat
	if seen.Stage == Ended {
		heartbeat = seen.JobResponse.Last
	}
	var known mirrored
	_ = f.read(mirrorFile, &known) // At worst some lines are repeated.
	now := known
	now.Stage = seen.Stage
	log := openLog(f.path(logFile), nil)
	defer log.close()
	if heartbeat.Try != "" && heartbeat.Try != known.Try && heartbeat.Obstacle == nil {
		now.Worker, now.Try, now.Logged = oneLine(heartbeat.Worker), heartbeat.Try, 0
		if known.Try == "" {
			log.heading("worker: " + heartbeat.Worker)
		} else {
			log.heading("worker: " + heartbeat.Worker + ", afresh, since " + known.Worker + " went silent")
		}
	}
	if unseen := heartbeat.Logged - now.Logged; heartbeat.Try == now.Try && unseen > 0 {
		if missed := unseen - int64(len(heartbeat.Log)); missed > 0 {
			fmt.Fprintf(log, "[%d bytes are only in the worker's log]\n", missed)
		}
		_, _ = io.WriteString(log, heartbeat.Log[max(0, int64(len(heartbeat.Log))-unseen):])
		now.Logged = heartbeat.Logged
	}
	if now != known {
		_ = f.write(mirrorFile, now)
	}
}

// whereabouts says where a remote job was last seen, as the end of a sentence.
func (f folder) whereabouts() string {
	var known mirrored
	_ = f.read(mirrorFile, &known) // It is missing until the first look.
	switch {
	case known.Stage == Taken && known.Worker != "":
		return "runs on the worker " + known.Worker
	case known.Stage == Ended:
		return "has ended on its worker"
	}
	return "waits for a free worker"
}
