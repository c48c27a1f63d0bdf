package rules

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxDuration leaves room to multiply a duration without overflow.
	maxDuration = 3650 * day
)

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) *([A-Za-z]*) *`)
	units        = map[string]time.Duration{
		"ms": time.Millisecond, "millisecond": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day,
		"w": 7 * day, "week": 7 * day,
	}
)

// ParseDuration reads a length of time such as 90s, 1h30m, 7d or "2 weeks". A
// day is 24 hours. Every number but 0 needs a unit, and none may be negative.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	if rest == "0" {
		return 0, nil
	}
	if strings.HasPrefix(rest, "-") {
		return 0, fmt.Errorf("%.40q is negative; write a length of time such as 30s", text)
	}
	total := 0.0
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%.40q is not a length of time; write it like 30s, 5m, 1h30m or 7d", text)
		}
		unit, err := unitOf(part[1], part[2])
		if err != nil {
			return 0, fmt.Errorf("%.40q %w", text, err)
		}
		number, _ := strconv.ParseFloat(part[1], 64) // Too many digits give infinity, refused below.
		if total += number * float64(unit); total > float64(maxDuration) {
			return 0, fmt.Errorf("%.40q is too long; the limit is %dd", text, maxDuration/day)
		}
		if rest = rest[len(part[0]):]; rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}

func unitOf(number, name string) (time.Duration, error) {
	switch name {
	case "":
		return 0, fmt.Errorf("needs a unit; write %.20[1]ss for seconds, %.20[1]sm for minutes or %.20[1]sd for days", number)
	case "M":
		return 0, fmt.Errorf("could be minutes or months; write %.20sm for minutes, or use d for days", number)
	}
	for _, spelling := range []string{strings.ToLower(name), strings.TrimSuffix(strings.ToLower(name), "s")} {
		if unit, ok := units[spelling]; ok {
			return unit, nil
		}
	}
	return 0, fmt.Errorf("has the unknown unit %.20s; use ms, s, m, h, d or w", name)
}
