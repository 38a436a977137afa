package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

func echo(_ context.Context, p process) error {
	if len(p.args) > 0 && p.args[0] == "-n" {
		_, err := io.WriteString(p.Out, strings.Join(p.args[1:], " "))
		return err
	}
	return p.println(strings.Join(p.args, " "))
}

func hostname(_ context.Context, p process) error { return p.println(p.machine.env["HOSTNAME"]) }

func env(_ context.Context, p process) error {
	if len(p.args) > 0 {
		value, set := p.machine.env[p.args[0]]
		if !set {
			return interp.ExitStatus(1)
		}
		return p.println(value)
	}
	return p.println(strings.Join(p.machine.environ(), "\n"))
}

func seq(ctx context.Context, p process) error {
	bounds := append([]string{"1"}, p.args...)
	if len(p.args) == 0 || len(p.args) > 2 {
		return errors.New("give [FIRST] LAST")
	}
	first, firstErr := strconv.Atoi(bounds[len(bounds)-2])
	last, lastErr := strconv.Atoi(bounds[len(bounds)-1])
	err := errors.Join(firstErr, lastErr)
	out := bufio.NewWriter(p.Out)
	if p.fastForward != nil {
		last = min(last, first+fastForwardCommands-1)
	}
	for number := first; number <= last && err == nil && ctx.Err() == nil; number++ {
		_, err = fmt.Fprintln(out, number)
	}
	return cmp.Or(err, out.Flush())
}

func yes(ctx context.Context, p process) error {
	line := cmp.Or(strings.Join(p.args, " "), "y") + "\n"
	lines := bytes.Repeat([]byte(line), 1+(16<<10)/len(line))
	for ctx.Err() == nil && p.fastForward == nil {
		if _, err := p.Out.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, p process) error {
	if p.fastForward != nil {
		return nil
	}
	var rested <-chan time.Time
	if length := strings.Join(p.args, ""); length != "infinity" {
		if strings.Trim(length, "0123456789.") == "" {
			length += "s"
		}
		duration, err := time.ParseDuration(length)
		if err != nil {
			return err
		}
		rested = time.After(duration)
	}
	select {
	case <-rested:
	case <-ctx.Done():
	}
	return nil
}

// eachInput calls use with each named file, or with standard input if there is none.
func (p process) eachInput(names []string, use func(name string, content io.Reader) error) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		input := p.In
		if name != "-" {
			var err error
			if input, err = p.machine.files.read(name); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := use(name, input); err != nil {
			return err
		}
	}
	return nil
}

func cat(_ context.Context, p process) error {
	return p.eachInput(p.operands(), func(_ string, content io.Reader) error {
		_, err := io.Copy(p.Out, content)
		return err
	})
}

func head(_ context.Context, p process) error {
	if len(p.args) < 2 || p.args[0] != "-c" && p.args[0] != "-n" {
		return errors.New("give -c BYTES or -n LINES")
	}
	count, err := strconv.ParseInt(p.args[1], 10, 64)
	if err != nil {
		return err
	}
	return p.eachInput(p.args[2:], func(_ string, content io.Reader) error {
		if p.args[0] == "-c" {
			_, err := io.Copy(p.Out, io.LimitReader(content, count))
			return err
		}
		lines := bufio.NewScanner(content)
		for left := count; left > 0 && lines.Scan(); left-- {
			if err := p.println(lines.Text()); err != nil {
				return err
			}
		}
		return lines.Err()
	})
}

func sha256sum(_ context.Context, p process) error {
	return p.eachInput(p.operands(), func(name string, content io.Reader) error {
		hash := sha256.New()
		if _, err := io.Copy(hash, content); err != nil {
			return err
		}
		return p.println(fmt.Sprintf("%x  %s", hash.Sum(nil), name))
	})
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func wc(_ context.Context, p process) error {
	if p.hasOption("c") == p.hasOption("l") {
		return errors.New("give -c or -l")
	}
	return p.eachInput(p.operands(), func(name string, content io.Reader) error {
		var lines lineCounter
		count, err := io.Copy(&lines, content)
		if err != nil {
			return err
		}
		if p.hasOption("l") {
			count = int64(lines)
		}
		return p.println(strings.TrimSuffix(fmt.Sprintf("%d %s", count, name), " -"))
	})
}
