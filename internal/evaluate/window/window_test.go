package window

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// parse reads "kind|schedule|duration|zone".
func parse(text string) *Window {
	parts := strings.Split(text, "|")
	return &Window{
		Description: Description{Name: parts[0], Kind: v1alpha1.WindowKind(parts[0])}, Definition: digest.Of([]byte(text)),
		Timing: Timing{Starts: must(ParseSchedule(parts[1])), Lasts: must(time.ParseDuration(parts[2])), Zone: must(LoadZone(parts[3]))},
	}
}

func setOf(windows ...*Window) *Set { return &Set{ByProject: map[string][]*Window{"": windows}} }
func utc(text string) time.Time     { return must(time.Parse("2006-01-02 15:04", text)) }

func opens(closure *Closure) string {
	switch {
	case closure == nil:
		return "now"
	case closure.Opens.IsZero():
		return "never"
	}
	return closure.Opens.Format("2006-01-02 15:04")
}

func TestTheNextOpening(t *testing.T) {
	const weekend = "deny|0 16 * * fri|64h|Europe/Berlin"
	// Berlin's clocks go forward on 28 March 2027 and back on 31 October, both at 01:00 UTC.
	for name, c := range map[string]struct{ windows, at, want string }{
		"before a deny":                {weekend, "2027-01-08 14:59", "now"},
		"as it starts":                 {weekend, "2027-01-08 15:00", "2027-01-11 07:00"},
		"as it ends":                   {weekend, "2027-01-11 07:00", "now"},
		"across the skipped hour":      {weekend, "2027-03-27 00:00", "2027-03-29 07:00"},
		"across the repeated hour":     {weekend, "2027-10-30 00:00", "2027-11-01 06:00"},
		"a start that is skipped":      {"allow|30 2 * * *|10m|Europe/Berlin", "2027-03-27 12:00", "2027-03-28 01:00"},
		"a start that is repeated":     {"allow|30 2 * * *|10m|Europe/Berlin", "2027-10-31 00:45", "2027-11-01 01:30"},
		"an hourly one is repeated":    {"allow|30 * * * *|10m|Europe/Berlin", "2027-10-31 00:45", "2027-10-31 01:30"},
		"windows that chain":           {weekend + ";deny|0 7 * * mon|2h|UTC;deny|0 8 * * *|3h|UTC", "2027-01-09 00:00", "2027-01-11 11:00"},
		"one that overlaps itself":     {"deny|* * * 12 *|1m|UTC", "2026-12-02 00:00", "2027-01-01 00:00"},
		"deny wins":                    {weekend + ";allow|0 9 * * *|1h|UTC", "2027-01-09 09:30", "2027-01-11 09:00"},
		"any allow will do":            {"allow|0 9 * * *|1h|UTC;allow|0 5 * * *|1h|UTC", "2027-01-09 00:00", "2027-01-09 05:00"},
		"a day or a weekday":           {"allow|0 0 13 * fri|1h|UTC", "2027-01-09 00:00", "2027-01-13 00:00"},
		"a leap day, eight years on":   {"allow|0 0 29 2 *|1h|UTC", "2096-03-01 00:00", "2104-02-29 00:00"},
		"the last day of a leap year":  {"allow|0 12 31 12 *|1h|Europe/Berlin", "2040-12-30 00:00", "2040-12-31 11:00"},
		"always denied":                {"deny|* * * * *|1h|Europe/Berlin", "2027-01-09 00:00", "never"},
		"allowed only while denied":    {"allow|0 9 * * *|1h|UTC;deny|0 8 * * *|3h|UTC", "2027-01-09 00:00", "never"},
		"two that take turns for ever": {"deny|*/2 * * * *|1m|UTC;deny|1/2 * * * *|1m|UTC", "2027-01-09 00:00", "never"},
	} {
		var windows []*Window
		for text := range strings.SplitSeq(c.windows, ";") {
			windows = append(windows, parse(text))
		}
		if got := opens(setOf(windows...).At(utc(c.at), nil).Closure(Subject{})); got != c.want {
			t.Errorf("%s: opens %s, want %s", name, got, c.want)
		}
	}
}

// drawn is a window whose fields are lists, from which an oracle can work with no parser. A nil list is *.
type drawn struct {
	*Window
	fields [5][]int
}

var (
	fieldRanges = [5][2]int{{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, 6}}
	// changes are zones, each with a day on which its clocks are reset: by an hour, half an hour, at midnight, or by a day.
	changes = [][2]string{
		{"Europe/Berlin", "2027-03-28"}, {"Europe/Berlin", "2027-10-31"}, {"America/New_York", "2044-11-06"}, {"Australia/Lord_Howe", "2027-04-04"},
		{"Australia/Lord_Howe", "2027-10-03"}, {"America/Santiago", "2027-09-05"}, {"America/Havana", "2027-11-07"}, {"Pacific/Apia", "2011-12-30"},
		{"Europe/Berlin", "2040-12-31"}, {"Asia/Kathmandu", "2028-02-29"},
	}
)

func draw(random *rand.Rand, zone string, around time.Time) drawn {
	var d drawn
	var texts []string
	likely := [5]int{30, 2, around.Day(), int(around.Month()), int(around.Weekday())}
	for i, bounds := range fieldRanges {
		var numbers []string
		for n := 0; random.IntN(10) < [5]int{8, 7, 2, 2, 3}[i] && n < 3; n++ {
			value := bounds[0] + random.IntN(bounds[1]-bounds[0]+1)
			if random.IntN(2) == 0 {
				value = max(bounds[0], likely[i]-random.IntN(3))
			}
			d.fields[i], numbers = append(d.fields[i], value), append(numbers, strconv.Itoa(value))
		}
		if texts = append(texts, strings.Join(numbers, ",")); numbers == nil {
			texts[i] = "*"
		}
	}
	if d.fields[2] != nil {
		d.fields[3], texts[3] = nil, "*" // Or it might never come.
	}
	lasts := []int{1, 20, 60, 90, 23 * 60, 24 * 60}[random.IntN(6)]
	d.Window = parse(fmt.Sprintf("%s|%s|%dm|%s", []string{"allow", "deny"}[random.IntN(2)], strings.Join(texts, " "), lasts, zone))
	d.Name = strings.Join(texts, " ")
	return d
}

func (d drawn) names(clock time.Time) bool {
	has := func(field, value int) bool { return d.fields[field] == nil || slices.Contains(d.fields[field], value) }
	day := has(2, clock.Day()) && has(4, int(clock.Weekday()))
	if d.fields[2] != nil && d.fields[4] != nil {
		day = has(2, clock.Day()) || has(4, int(clock.Weekday()))
	}
	return day && has(0, clock.Minute()) && has(1, clock.Hour()) && has(3, int(clock.Month()))
}

// asCronWould wakes each minute and looks at the clock, as the daemon does. It returns whether the window is active in each.
func (d drawn) asCronWould(from time.Time, minutes int) []bool {
	active, left := make([]bool, minutes), 0
	var latest time.Time
	for i := range active {
		local := from.Add(time.Duration(i) * time.Minute).In(d.Zone)
		clock := time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), 0, 0, time.UTC)
		starts := d.names(clock) && (d.fields[0] == nil || d.fields[1] == nil)
		if i == 0 {
			latest = clock
		}
		for latest.Before(clock) {
			latest = latest.Add(time.Minute)
			starts = starts || d.names(latest)
		}
		if starts {
			left = int(d.Lasts / time.Minute)
		}
		active[i], left = left > 0, left-1
	}
	return active
}

// asArgoCDWould asks Argo CD's cron library the question that Argo CD asks, in the middle of each minute.
func (d drawn) asArgoCDWould(from time.Time, minutes int) []bool {
	active, schedule := make([]bool, minutes), must(cron.ParseStandard(d.Name))
	var asked, answer time.Time
	for i := range active {
		now := from.Add(time.Duration(i)*time.Minute + 30*time.Second)
		_, offset := now.In(d.Zone).Zone()
		clock := now.Add(time.Duration(offset) * time.Second)
		if since := clock.Add(-d.Lasts); since.Before(asked) || !since.Before(answer) {
			asked, answer = since, schedule.Next(since)
		}
		active[i] = answer.Before(clock)
	}
	return active
}

// openMinutes says for each minute whether some windows together are open.
func openMinutes(windows []drawn, from time.Time, minutes int) []bool {
	denied, allowed, hasAllow := make([]bool, minutes), make([]bool, minutes), false
	for _, d := range windows {
		oracle, into := d.asCronWould, denied
		if d.ByClock {
			oracle = d.asArgoCDWould
		}
		if d.Kind == v1alpha1.WindowAllow {
			into, hasAllow = allowed, true
		}
		for i, active := range oracle(from, minutes) {
			into[i] = into[i] || active
		}
	}
	open := make([]bool, minutes)
	for i := range open {
		open[i] = !denied[i] && (allowed[i] || !hasAllow)
	}
	return open
}

func TestWindowsAgreeWithAClockThatIsReadEachMinute(t *testing.T) {
	const days, warmUp = 7, 26 * 60
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		change := changes[round%len(changes)]
		around := utc(change[1] + " 00:00")
		from, byClock := around.AddDate(0, 0, -3), random.IntN(3) == 0
		var all []drawn
		var windows []*Window
		for range 1 + random.IntN(3) {
			d := draw(random, change[0], around)
			d.ByClock = byClock
			all, windows = append(all, d), append(windows, d.Window)
		}
		open := openMinutes(all, from, days*24*60)
		for range 8 {
			at := warmUp + random.IntN(3*24*60)
			if err := checkAt(setOf(windows...), from, at, open); err != nil {
				t.Fatalf("round %d, in %s, by the clock %v: %v", round, change[0], byClock, err)
			}
		}
	}
}

func checkAt(set *Set, from time.Time, at int, open []bool) error {
	timeOf := func(minute int) time.Time { return from.Add(time.Duration(minute) * time.Minute) }
	moment := set.At(timeOf(at), nil)
	closure, wait := moment.Closure(Subject{}), slices.Index(open[at:], true)
	switch {
	case (closure == nil) != open[at]:
		return fmt.Errorf("at %s it opens %s", timeOf(at), opens(closure))
	case wait > 0 && !closure.Opens.Equal(timeOf(at+wait)):
		return fmt.Errorf("at %s it opens %s, want %s", timeOf(at), opens(closure), timeOf(at+wait))
	case wait < 0 && !closure.Opens.IsZero() && closure.Opens.Before(timeOf(len(open))):
		return fmt.Errorf("at %s it opens %s, which is too early", timeOf(at), opens(closure))
	}
	if turns := slices.Index(open[at:], !open[at]); turns > 0 && moment.Until().After(timeOf(at+turns)) {
		return fmt.Errorf("the moment of %s lasts until %s, past the turn at %s", timeOf(at), moment.Until(), timeOf(at+turns))
	}
	return nil
}

func TestEachDocumentsWindowsMustBeOpen(t *testing.T) {
	set := setOf(parse("allow|0 9 * * *|8h|UTC"))
	set.ByProject["pay"] = []*Window{parse("allow|0 15 * * *|8h|UTC")}
	for at, want := range map[string]string{"08:00": "2027-01-05 15:00", "10:00": "2027-01-05 15:00", "16:00": "now", "20:00": "2027-01-06 15:00"} {
		if got := opens(set.At(utc("2027-01-05 "+at), nil).Closure(Subject{Project: "pay"})); got != want {
			t.Errorf("at %s it opens %s, want %s", at, got, want)
		}
	}
}

func TestAClusterThatLeavesAClosedWindowGoesWithItUntilItOpens(t *testing.T) {
	with := func(text, env string) *Set {
		set := setOf(parse(text))
		set.ByProject[""][0].Clusters = func(_ string, keys values.Map) bool { return keys["env"] == "prod" }
		if env != "" {
			set.Keys = map[string]values.Map{"a": {"env": env}}
		}
		return set
	}
	const nights, longer = "deny|0 0 * * *|6h|UTC", "deny|0 0 * * *|7h|UTC"
	night, noon := utc("2027-01-05 01:00"), utc("2027-01-05 12:00")
	strays := Strays(nil).After(with(nights, "prod"), with(nights, "prd"), night)
	for name, c := range map[string]struct {
		strays Strays
		at     time.Time
		want   string
	}{
		"a slip in its key":      {strays, night, "2027-01-05 06:00"},
		"the next night":         {strays, night.AddDate(0, 0, 1), "now"},
		"after another commit":   {strays.After(with(nights, "prd"), with(nights, "prd"), night), night, "2027-01-05 06:00"},
		"after a restart":        {strays.After(nil, with(nights, "prd"), night), night, "2027-01-05 06:00"},
		"taken out of the map":   {Strays(nil).After(with(nights, "prod"), with(nights, ""), night), night, "2027-01-05 06:00"},
		"the window was changed": {strays.After(with(nights, "prd"), with(longer, "prd"), night), night, "now"},
		"it left by day":         {Strays(nil).After(with(nights, "prod"), with(nights, "prd"), noon), night.AddDate(0, 0, 1), "now"},
	} {
		if got := opens(with(nights, "prd").At(c.at, c.strays).Closure(Subject{Cluster: "a"})); got != c.want {
			t.Errorf("%s: opens %s, want %s", name, got, c.want)
		}
	}
}
