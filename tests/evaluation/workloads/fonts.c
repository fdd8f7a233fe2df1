/* Lays out and draws text with the font in its second argument, as many times as it is told. */
#include <stdio.h>
#include <stdlib.h>

#include <stb/stb_truetype.h>

static const char text[] = "Sphinx of black quartz, judge my vow: 0123456789 @&%";
static unsigned char file[1 << 21];
static stbtt_fontinfo font;
static unsigned sum;

static void add_pixels(const unsigned char *pixels, int count)
{
	for (int i = 0; i < count; i += 5)
		sum = sum * 31 + pixels[i];
}

static void lay_out(void)
{
	for (const char *letter = text; *letter; letter++) {
		int advance, bearing;
		stbtt_GetCodepointHMetrics(&font, *letter, &advance, &bearing);
		sum += advance + stbtt_GetCodepointKernAdvance(&font, letter[0], letter[1]);
	}
}

static void draw(float size)
{
	float scale = stbtt_ScaleForPixelHeight(&font, size);
	for (const char *letter = text; *letter; letter++) {
		int width, height;
		unsigned char *pixels = stbtt_GetCodepointBitmap(&font, scale, scale, *letter,
								 &width, &height, NULL, NULL);
		add_pixels(pixels, width * height);
		stbtt_FreeBitmap(pixels, NULL);
	}
}

static void draw_distances(int letter)
{
	int width, height, x, y;
	unsigned char *pixels = stbtt_GetCodepointSDF(&font, stbtt_ScaleForPixelHeight(&font, 24),
						      letter, 3, 128, 32, &width, &height, &x, &y);
	add_pixels(pixels, width * height);
	stbtt_FreeSDF(pixels, NULL);
}

int main(int argc, char **argv)
{
	FILE *stream = argc > 2 ? fopen(argv[2], "rb") : NULL;
	if (!stream || !fread(file, 1, sizeof(file), stream) || !stbtt_InitFont(&font, file, 0))
		return 1;
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		for (int line = 0; line < 60; line++)
			lay_out();
		for (int size = 12; size < 50; size += 9)
			draw((float)size);
		for (int letter = 'a'; letter < 'e'; letter++)
			draw_distances(letter);
	}
	printf("%x\n", sum);
	return 0;
}
