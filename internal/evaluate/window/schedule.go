// Package window says when changes may reach an app. Everything here is a pure function of the windows and a time.
package window

import (
	"errors"
	"fmt"
	"iter"
	"math/bits"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	"github.com/hubward/hubward/internal/limit"
)

// Times in this file are Unix seconds. A reading is what a zone's clock shows, counted the same way.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour

	allMinutes = 1<<60 - 1
	allHours   = 1<<24 - 1
	// anyDay is the parser's mark on a field that is * or ?.
	anyDay = 1 << 63
)

// The library only parses: its own search passes over a skipped hour, and gives up after five years.
var parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// Schedule is a cron expression, in the dialect of Argo CD.
type Schedule struct {
	minutes, hours, days, months, weekdays uint64
	// repeats says that it follows the clock through a repeated hour, as cron has it for a minute or hour of *.
	repeats bool
}

// ParseSchedule refuses one that never comes.
func ParseSchedule(text string) (*Schedule, error) {
	fields := strings.Fields(text)
	switch {
	case len(text) > limit.PatternBytes:
		return nil, fmt.Errorf("it is over the limit of %d bytes", limit.PatternBytes)
	case strings.Contains(text, "TZ="):
		return nil, fmt.Errorf("%q names a zone; put that in timeZone", text)
	case len(fields) != 5:
		return nil, fmt.Errorf(`%q is not a cron schedule: it needs the five fields minute, hour, day, month and weekday, as in "0 16 * * fri"`, text)
	}
	parsed, err := parser.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%q is not a cron schedule: %w", text, err)
	}
	spec := parsed.(*cron.SpecSchedule) // Only a descriptor gives another type.
	s := &Schedule{
		minutes: spec.Minute & allMinutes, hours: spec.Hour & allHours, days: spec.Dom, months: spec.Month, weekdays: spec.Dow,
		repeats: strings.ContainsAny(fields[0]+fields[1], "*?"),
	}
	// Any four years have every date.
	for range s.readings(0, 4*366*day) {
		return s, nil
	}
	return nil, fmt.Errorf("%q never comes: no date and time has all of its fields", text)
}

// LoadZone takes an empty name for UTC.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if name == "Local" || name == "localtime" {
		err = errors.New("it differs between machines")
	}
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone, such as Europe/Berlin or UTC", limit.Clip(name, limit.MessageBytes))
	}
	return zone, nil
}

func (s *Schedule) isEveryMinute() bool {
	return s.minutes == allMinutes && s.hours == allHours && s.months&^anyDay == 1<<13-2 && s.days&^anyDay == 1<<32-2 && s.weekdays&^anyDay == 1<<7-1
}

// hasDay follows cron: if both the day and the weekday are given, either will do.
func (s *Schedule) hasDay(midnight int64) bool {
	date := time.Unix(midnight, 0).UTC()
	_, month, ofMonth := date.Date()
	byDay, byWeekday := s.days>>ofMonth&1 == 1, s.weekdays>>date.Weekday()&1 == 1
	return s.months>>month&1 == 1 && (byDay && byWeekday || (s.days|s.weekdays)&anyDay == 0 && (byDay || byWeekday))
}

// readings yields those that the schedule names, from one up to but not including another.
func (s *Schedule) readings(from, to int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for midnight := from - from%day; midnight < to; midnight += day {
			if s.hasDay(midnight) && !s.readingsOn(midnight, from, to, yield) {
				return
			}
		}
	}
}

func (s *Schedule) readingsOn(midnight, from, to int64, yield func(int64) bool) (more bool) {
	for hours := s.hours; hours != 0; hours &= hours - 1 {
		top := midnight + int64(bits.TrailingZeros64(hours))*hour
		for minutes := s.minutes; minutes != 0 && top+hour > from; minutes &= minutes - 1 {
			if reading := top + int64(bits.TrailingZeros64(minutes))*minute; reading >= to || reading >= from && !yield(reading) {
				return false
			}
		}
	}
	return true
}

// period is a time in which a zone's clock is not reset.
type period struct{ from, to, offset int64 }

func periods(zone *time.Location, from, to int64) iter.Seq[period] {
	return func(yield func(period) bool) {
		for at := from; at < to; {
			local := time.Unix(at, 0).In(zone)
			_, offset := local.Zone()
			p := period{at, to, int64(offset)}
			switch _, end := local.ZoneBounds(); {
			case end.IsZero():
			case end.Unix() > at:
				p.to = min(to, end.Unix())
			default:
				// Past its table, Go ends each year after 365 days, and so before the last day of a leap year.
				p.to = min(to, at-at%day+day)
			}
			if at = p.to; !yield(p) {
				return
			}
		}
	}
}

// starts yields the times at which the schedule comes in a zone. A reading that the clock skips comes as the clock jumps.
func (s *Schedule) starts(zone *time.Location, from, to int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		// shown is the first reading that the clock has yet to show. No clock was ever set back by two days.
		var shown int64
		for p := range periods(zone, from-2*day, to) {
			first := p.from + p.offset
			if shown != 0 && (shown < first && p.from >= from || shown > first && !s.repeats) {
				first = shown
			}
			if p.from < from {
				first = max(first, from+p.offset)
			}
			for reading := range s.readings(first, p.to+p.offset) {
				if !yield(max(reading-p.offset, p.from)) {
					return
				}
			}
			shown = max(shown, p.to+p.offset)
		}
	}
}
