package feedback

// RunVersion names a run as it is stored. Any change to its state raises the version.
type RunVersion struct{ Key, Version int64 }
