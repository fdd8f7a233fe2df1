/* Draws a picture, and takes it through PNG, JPEG and TGA and back, as many times as it is told. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum {
	SIDE = 96,
	CHANNELS = 3,
	BYTES = SIDE * SIDE * CHANNELS,
	READINGS = 3
};

static unsigned char picture[BYTES], file[2 * BYTES];
static int file_size;
static unsigned sum;

static void append(void *context, void *bytes, int size)
{
	(void)context;
	memcpy(file + file_size, bytes, size);
	file_size += size;
}

static void read_back(void)
{
	for (int reading = 0; reading < READINGS; reading++) {
		int width, height, channels;
		unsigned char *pixels = stbi_load_from_memory(file, file_size, &width, &height,
							      &channels, CHANNELS);
		if (!pixels)
			exit(1);
		for (int i = reading; i < BYTES; i += 7)
			sum = sum * 31 + pixels[i];
		stbi_image_free(pixels);
	}
	sum += file_size;
	file_size = 0;
}

static void draw(void)
{
	unsigned noise = 1;
	for (int i = 0; i < BYTES; i++) {
		int x = i / CHANNELS % SIDE, y = i / CHANNELS / SIDE;
		noise = noise * 1103515245 + 12345;
		picture[i] = (unsigned char)(x * y / 99 + (x / 20 ^ y / 20) * 9 * (i % CHANNELS) +
					     (noise >> 30));
	}
}

int main(int argc, char **argv)
{
	draw();
	for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
		stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, picture, 0);
		read_back();
		stbi_write_tga_to_func(append, NULL, SIDE, SIDE, CHANNELS, picture);
		read_back();
		for (int quality = 60; quality < 100; quality += 35) {
			stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, picture,
					       quality);
			read_back();
		}
	}
	printf("%x\n", sum);
	return 0;
}
