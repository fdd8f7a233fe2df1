/* Draws a picture, and takes it through PNG and JPEG and back with the stb libraries. */
#include <stdio.h>
#include <string.h>

#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum {
	SIDE = 1200,
	CHANNELS = 3,
	BYTES = SIDE * SIDE * CHANNELS
};

static unsigned char picture[BYTES], file[2 * BYTES];
static int file_size;

static void append(void *context, void *bytes, int size)
{
	(void)context;
	memcpy(file + file_size, bytes, size);
	file_size += size;
}

static unsigned read_back(void)
{
	int width, height, channels;
	unsigned sum = 0;
	unsigned char *pixels =
		stbi_load_from_memory(file, file_size, &width, &height, &channels, CHANNELS);
	for (int i = 0; pixels && i < BYTES; i += 97)
		sum = sum * 31 + pixels[i];
	stbi_image_free(pixels);
	file_size = 0;
	return sum;
}

int main(void)
{
	unsigned noise = 1;
	for (int i = 0; i < BYTES; i++) {
		int x = i / CHANNELS % SIDE, y = i / CHANNELS / SIDE;
		noise = noise * 1103515245 + 12345;
		picture[i] = (unsigned char)(x * y / 999 + (x / 40 ^ y / 40) * 9 * (i % CHANNELS) +
					     (noise >> 30));
	}
	stbi_write_png_to_func(append, NULL, SIDE, SIDE, CHANNELS, picture, 0);
	printf("%x\n", read_back());
	for (int quality = 50; quality < 100; quality += 10) {
		stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, CHANNELS, picture, quality);
		printf("%x\n", read_back());
	}
	return 0;
}
