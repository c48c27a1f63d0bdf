package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/reviewloop/reviewloop/rules"
)

const scheduleExamples = `write "@every 15s" or a cron line such as "*/5 9-17 * * 1-5"`

// timeOfDay matches 8:00 and 8am, which would otherwise be taken for intervals that lack a unit.
var timeOfDay = regexp.MustCompile(`^\d\d?(?::\d\d| ?[ap]m|:\d\d ?[ap]m)$`)

// parseSchedule stands between the user and the cron library, which rounds
// intervals silently, panics on a lone time zone and accepts 30 February.
func parseSchedule(text string) (cron.Schedule, error) {
	fields := strings.Fields(text)
	zone := ""
	if len(fields) > 0 {
		if key, name, _ := strings.Cut(fields[0], "="); strings.EqualFold(key, "TZ") || strings.EqualFold(key, "CRON_TZ") {
			if _, err := time.LoadLocation(name); err != nil || name == "" {
				return nil, fmt.Errorf("unknown time zone %.40q; write it like CRON_TZ=Europe/Paris", name)
			}
			zone, fields = "CRON_TZ="+name+" ", fields[1:]
		}
	}
	line := strings.ToLower(strings.Join(fields, " "))
	switch {
	case len(fields) == 0:
		return nil, errors.New("says nothing about when to run; " + scheduleExamples)
	case strings.EqualFold(fields[0], "@every") || strings.EqualFold(fields[0], "every"):
		return interval(strings.Join(fields[1:], " "))
	case strings.HasPrefix(line, "@"):
	case timeOfDay.MatchString(line):
		return nil, fmt.Errorf(`%.40q is no schedule; for a time of day, write a cron line such as "30 8 * * *", which is 8:30`, text)
	case len(fields) <= 2 && !strings.Contains(line, "*"):
		return interval(strings.Join(fields, " "))
	case len(fields) != 5:
		return nil, fmt.Errorf("has %d fields, and a cron line has 5 (minute, hour, day, month, weekday); %s", len(fields), scheduleExamples)
	default:
		if err := checkSteps(fields); err != nil {
			return nil, err
		}
		line = strings.ToLower(strings.Join(fields[:4], " ") + " " + sundayAsZero(fields[4]))
	}

	schedule, err := cron.ParseStandard(zone + line)
	if err != nil {
		return nil, fmt.Errorf("%.60q is not a schedule (%.100w); %s", text, err, scheduleExamples)
	}
	// The library looks five years ahead, so any start finds 29 February.
	if schedule.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("%.60q never comes round; check its day and month", text)
	}
	return schedule, nil
}

func interval(text string) (cron.Schedule, error) {
	every, err := rules.ParseDuration(text)
	if err != nil {
		return nil, err
	}
	if every < time.Second || every%time.Second != 0 {
		return nil, fmt.Errorf(`cannot tick every %s; use whole seconds, at least "@every 1s"`, every)
	}
	return cron.Every(every), nil
}

// checkSteps refuses a line such as "*/90 * * * *", which cron would run every 60 minutes.
func checkSteps(fields []string) error {
	for i, span := range []int{60, 24, 31, 12, 7} {
		for part := range strings.SplitSeq(fields[i], ",") {
			_, text, _ := strings.Cut(part, "/")
			if step, _ := strconv.Atoi(text); step > span {
				return fmt.Errorf(`%.40q steps past the end of its field, which has %d values; write an interval such as "@every 90m"`, part, span)
			}
		}
	}
	return nil
}

var throughSunday = regexp.MustCompile(`(?i)^([0-6]|mon|tue|wed|thu|fri|sat)-(?:7|sun)$`)

// sundayAsZero accepts the 7 that crontab has for Sunday, and a range that ends on it.
func sundayAsZero(weekdays string) string {
	parts := strings.Split(weekdays, ",")
	for i, part := range parts {
		if part == "7" {
			part = "0"
		}
		parts[i] = throughSunday.ReplaceAllString(part, "${1}-6,0")
	}
	return strings.Join(parts, ",")
}
