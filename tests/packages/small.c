static void work(void)
{
}

int main(void)
{
	for (int i = 0; i < 7; i++)
		work();
	return 0;
}
