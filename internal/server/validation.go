package server

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// complaints turn huma's texts into the rest of a sentence about the field. The first that matches is used.
var complaints = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`^expected length >= 1$`), "cannot be empty"},
	{regexp.MustCompile(`^expected length >= (\d+)$`), "needs at least $1 characters"},
	{regexp.MustCompile(`^expected length <= (\d+)$`), "can have at most $1 characters"},
	{regexp.MustCompile(`^expected (?:array length >=|object with at least) (\d+).*`), "needs $1 or more entries"},
	{regexp.MustCompile(`^expected (?:array length <=|object with at most) (\d+).*`), "can have at most $1 entries"},
	{regexp.MustCompile(`^expected number >= (\S+)$`), "must be at least $1"},
	{regexp.MustCompile(`^expected number <= (\S+)$`), "can be at most $1"},
	{regexp.MustCompile(`^expected value to be one of "(.*)"$`), "must be one of $1"},
	{regexp.MustCompile(`^(expected string to be RFC 3339 date-time|invalid date/time.*)$`), "must be a date and time, such as 2030-01-31T12:00:00Z"},
	{regexp.MustCompile(`^expected string to be RFC 3339 date$`), "must be a date, such as 2030-01-31"},
	{regexp.MustCompile(`^expected string to be (.*)$`), "must be $1"},
	{regexp.MustCompile(`^(expected|invalid) integer$`), "must be a whole number"},
	{regexp.MustCompile(`^(expected number|invalid float.*)$`), "must be a number"},
	{regexp.MustCompile(`^(expected|invalid) boolean$`), "must be true or false"},
	{regexp.MustCompile(`^expected string$`), "must be text"},
	{regexp.MustCompile(`^expected array$`), "must be a list"},
	{regexp.MustCompile(`^expected object$`), "must be a map"},
	{regexp.MustCompile(`^required \w+ parameter is missing$`), "is missing"},
	{regexp.MustCompile(`.*cannot unmarshal number.*`), "holds a number that is out of range"},
	{regexp.MustCompile(`^((invalid character|unexpected end of JSON).*)`), "is not valid JSON: $1"},
	{regexp.MustCompile(`(?s)^.*$`), "is not valid"},
}

var (
	missingField = regexp.MustCompile(`^expected required property (\S+) to be present$`)
	wordStart    = regexp.MustCompile(`([a-z])([A-Z])`)
	exponent     = regexp.MustCompile(`[\d.]+e\+\d+$`)
	listIndex    = regexp.MustCompile(`\[\d+\]`)
)

// fieldNames are for the fields whose own names do not read as words.
var fieldNames = map[string]string{
	"body": "request", "valuesYaml": "values document", "caCert": "certificate", "url": "URL", "publicUrl": "public URL", "from": "start", "to": "end",
	"lifetimeSeconds": "lifetime in seconds", "maxLifetimeSeconds": "longest lifetime in seconds", "expiresAt": "expiry", "charts": "list of charts",
	"cpuHour": "price of a CPU", "memoryGiBHour": "price of memory", "acceleratorHour": "prices of accelerators", "repriceFrom": "first day to price anew", "by": "division",
}

// fieldErrorOf words one of huma's complaints. Only its location names the field as the API does.
func fieldErrorOf(complaint *huma.ErrorDetail) FieldError {
	location := fmt.Sprintf("%.200s", complaint.Location)
	if match := missingField.FindStringSubmatch(complaint.Message); match != nil {
		location += "." + match[1]
		return FieldError{location, fieldInWords(location) + " is missing"}
	}
	if complaint.Message == "unexpected property" {
		return FieldError{location, fmt.Sprintf("the request has an unknown field %q", strings.TrimPrefix(location, "body."))}
	}
	var words string
	for _, known := range complaints {
		if known.pattern.MatchString(complaint.Message) {
			words = exponent.ReplaceAllStringFunc(known.pattern.ReplaceAllString(complaint.Message, known.words), inDigits)
			break
		}
	}
	return FieldError{location, fmt.Sprintf("%s %.500s", fieldInWords(location), words)}
}

func inDigits(number string) string {
	value, _ := strconv.ParseFloat(number, 64) // It has matched exponent.
	return strconv.FormatFloat(value, 'f', -1, 64)
}

func fieldInWords(location string) string {
	article, name := "the ", location[strings.LastIndex(location, ".")+1:]
	if listIndex.MatchString(name) {
		article, name = "an entry of the ", listIndex.ReplaceAllString(name, "")
	}
	return article + cmp.Or(fieldNames[name], strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")))
}
