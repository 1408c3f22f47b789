package textfile

import "testing"

func TestDecode(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8": "é\r\n", "with a byte order mark": "\ufeffé\r\n",
		"UTF-16LE": "\xff\xfe\xe9\x00\r\x00\n\x00", "UTF-16BE": "\xfe\xff\x00\xe9\x00\r\x00\n",
	} {
		if text, err := Decode([]byte(saved)); err != nil || string(text) != "é\r\n" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
}
