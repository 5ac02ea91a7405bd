#include "view/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* A serial console does not know its size. */
#define USUAL_COLUMNS 80
#define USUAL_LINES 24
#define FEWEST_COLUMNS 20

struct screen screen_measure(void)
{
	const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
		return (struct screen){ 0 };
	return (struct screen){
		.columns = size.ws_col ? MAX(size.ws_col, FEWEST_COLUMNS) : USUAL_COLUMNS,
		.lines = size.ws_row ? size.ws_row : USUAL_LINES,
		.has_colour = !(no_colour && *no_colour) && kind && strcmp(kind, "dumb") != 0,
	};
}
