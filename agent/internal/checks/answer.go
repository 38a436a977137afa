package checks

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/resourceproxy"
)

// response is what Prometheus's HTTP API says of an instant query.
type response struct {
	Status    string   `json:"status"`
	ErrorType string   `json:"errorType"`
	Error     string   `json:"error"`
	Warnings  []string `json:"warnings"`
	// IsPartial is VictoriaMetrics's word for what the others put among the warnings.
	IsPartial bool `json:"isPartial"`
	Data      struct {
		ResultType string          `json:"resultType"`
		Result     json.RawMessage `json:"result"`
	} `json:"data"`
}

// sample is a time and a value.
type sample [2]json.RawMessage

var errUnreadable = errors.New("the answer is not one of Prometheus's query API")

// readAnswer returns the range of a response's values. With an error there may still be one, of the series that have a number.
// No error quotes a label, since that may be of a series which whoever wrote the query has no right to see.
func readAnswer(code int, body []byte) (answer resourceproxy.CheckAnswer, err error) {
	if len(body) > limit.CheckAnswerBytes {
		return answer, fmt.Errorf("the answer is over the limit of %d MiB; aggregate the query's series", limit.CheckAnswerBytes>>20)
	}
	var read response
	unreadable := json.Unmarshal(body, &read) != nil
	switch {
	case !unreadable && read.Status == "error" && read.ErrorType == "bad_data":
		// This comes before any series is read.
		return answer, fmt.Errorf("the query is refused: %s", read.Error)
	case !unreadable && read.Status == "error" && read.ErrorType == "execution":
		return answer, errors.New("the query failed as it ran; try it in Prometheus to see why")
	case code != http.StatusOK:
		return answer, fmt.Errorf("the service answered %d %s", code, http.StatusText(code))
	case unreadable || read.Status != "success":
		return answer, errUnreadable
	case read.IsPartial || slices.ContainsFunc(read.Warnings, func(warning string) bool { return !strings.HasPrefix(warning, "PromQL info:") }):
		return answer, errors.New("the answer came with warnings, and so may be partial")
	}
	samples, err := samplesOf(read.Data.ResultType, read.Data.Result)
	if err != nil {
		return answer, err
	}
	return rangeOf(samples)
}

func samplesOf(resultType string, result json.RawMessage) ([]sample, error) {
	switch resultType {
	case "scalar":
		samples := make([]sample, 1)
		if json.Unmarshal(result, &samples[0]) != nil {
			return nil, errUnreadable
		}
		return samples, nil
	case "vector":
		var series []struct {
			Value sample `json:"value"`
		}
		if json.Unmarshal(result, &series) != nil {
			return nil, errUnreadable
		}
		samples := make([]sample, len(series))
		for i := range series {
			samples[i] = series[i].Value
		}
		return samples, nil
	case "matrix":
		return nil, errors.New("the query gives a range of values, and must give an instant vector or a scalar")
	default:
		return nil, errors.New("the query gives neither an instant vector nor a scalar")
	}
}

func rangeOf(samples []sample) (answer resourceproxy.CheckAnswer, err error) {
	if len(samples) == 0 {
		return answer, errors.New("the query gives no data")
	}
	var numbers []float64
	for _, one := range samples {
		// A native histogram has no value.
		var text string
		_ = json.Unmarshal(one[1], &text)
		if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(number) {
			numbers = append(numbers, number)
		}
	}
	if len(numbers) > 0 {
		answer.Lowest, answer.Highest = strconv.FormatFloat(slices.Min(numbers), 'g', -1, 64), strconv.FormatFloat(slices.Max(numbers), 'g', -1, 64)
	}
	if len(numbers) < len(samples) {
		err = fmt.Errorf("the query gives NaN, or no number, for %d of its %d series", len(samples)-len(numbers), len(samples))
	}
	return answer, err
}
